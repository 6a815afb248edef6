import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
inputs = tf.placeholder(tf.float32, (4, 16))
outputs = inputs @ tf.ones((16, 16))
with tf.Session() as session:
    for _ in range(200):
        best = tf.argmax(tf.nn.softmax(outputs), axis=1)
        session.run(best, {inputs: [[0.0] * 16] * 4})
