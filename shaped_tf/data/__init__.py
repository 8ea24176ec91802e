"""The steps of `prepare`, a prepared directory, and its tf.data input."""
