"""A loaded model: opening it, its graph, requests and results."""
