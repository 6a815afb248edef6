"""Decode a folder of images, then shuffle them with a buffer as long as the data set."""

import glob
import sys

import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
AUTOTUNE = tf.data.experimental.AUTOTUNE
paths = sorted(glob.glob("data/*.jpg"))


def load(path):
    return tf.image.resize(tf.image.decode_jpeg(tf.io.read_file(path), channels=3), (256, 256))


dataset = tf.data.Dataset.from_tensor_slices(paths)
if "--shuffle-first" in sys.argv:
    dataset = dataset.shuffle(len(paths))
dataset = dataset.map(load, num_parallel_calls=AUTOTUNE)
if "--shuffle-first" not in sys.argv and "--no-shuffle" not in sys.argv:
    dataset = dataset.shuffle(64 if "--small-buffer" in sys.argv else len(paths))
dataset = dataset.repeat().batch(4).prefetch(AUTOTUNE)
images = tf.data.make_one_shot_iterator(dataset).get_next()

with tf.Session() as session:
    for step in range(len(paths) // 4):  # reprokit: step
        session.run(images)
