import tensorflow as tf

weights = tf.Variable(tf.ones((16, 16)))


@tf.function
def descend(inputs, rate):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(tf.tanh(inputs @ weights))
    weights.assign_sub(rate * tape.gradient(loss, weights))


for step in range(200):
    descend(tf.ones((4, 16)), 0.1 / (1 + step))
