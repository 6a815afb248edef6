import tensorflow as tf


@tf.function
def pool(frames):
    return tf.reduce_mean(tf.nn.softmax(frames @ tf.ones((8, 8))), axis=0)


for length in range(1, 401):
    pool(tf.ones((length, 8)))
