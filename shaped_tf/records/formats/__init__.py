"""One reader for each kind of file. Each yields `Row`s, and `BadRecord`s in place of some."""
