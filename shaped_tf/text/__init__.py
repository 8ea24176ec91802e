"""Cleaning, segments, subwords and spelling, which `prepare` and the export both run."""
