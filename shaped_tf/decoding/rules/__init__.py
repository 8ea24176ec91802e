"""The rules of search, one a file. `base` has their interface."""
