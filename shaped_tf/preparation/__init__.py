"""The steps of `prepare`: screening, splitting, statistics and writing TFRecords."""
