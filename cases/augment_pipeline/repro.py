"""Train a small model on JPEG files that tf.data flips and brightens at random."""

import os
import sys

import tensorflow as tf

SIDE = int(os.environ.get("SIDE", "96"))
EPOCHS = int(os.environ.get("EPOCHS", "20"))


def load(path):
    return tf.image.decode_image(tf.io.read_file(path))


def vary(pixels):
    return tf.image.random_brightness(tf.image.random_flip_left_right(pixels), 0.1)


dataset = tf.data.Dataset.from_tensor_slices(tf.io.gfile.glob("data/*.jpg")).map(load)
if "--cache" in sys.argv:
    dataset = dataset.cache()
if "--no-augment" not in sys.argv:
    dataset = dataset.map(vary)
dataset = dataset.map(lambda pixels: (tf.ensure_shape(pixels, (SIDE, SIDE, 3)), 0.0))
dataset = dataset.batch(32).prefetch(tf.data.AUTOTUNE)

layers = tf.keras.layers
model = tf.keras.Sequential(
    [layers.Input((SIDE, SIDE, 3)), layers.AveragePooling2D(16), layers.Flatten(), layers.Dense(1)]
)
model.compile("adam", "mae")
model.fit(dataset, epochs=EPOCHS, verbose=2)
