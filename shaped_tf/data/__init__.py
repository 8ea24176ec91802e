"""A prepared data directory, and its tf.data input."""
