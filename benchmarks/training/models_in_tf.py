import tensorflow as tf

tf.compat.v1.disable_eager_execution()
for width in range(8, 108):
    layers = [tf.keras.layers.Dense(width, input_shape=(8,)), tf.keras.layers.Dense(1)]
    model = tf.keras.Sequential(layers)
    model.compile("adam", "mse")
