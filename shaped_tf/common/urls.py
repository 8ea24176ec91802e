"""TensorFlow's file systems, which `filesystem` imports when it first meets a URL."""

import tensorflow as tf

gfile = tf.io.gfile
