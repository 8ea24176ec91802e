"""From a raw article to what the model reads: the same operations in prepare and in the export."""
