"""The user's files: formats, columns and limits. It needs no TensorFlow."""
