"""Judging a headline against its text: what it lacks support for, and how far to trust it."""
