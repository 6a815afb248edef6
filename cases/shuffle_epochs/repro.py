"""Four readers are interleaved, each with a shuffle buffer. A new epoch should reuse the last one's memory."""

import os
import sys

import tensorflow as tf

SIDE = int(os.environ.get("SIDE", "128"))
FRAMES = int(os.environ.get("FRAMES", "320"))  # for each reader
EPOCHS = int(os.environ.get("EPOCHS", "20"))


def frames():
    for _ in range(FRAMES // 32):
        yield tf.random.normal([32, SIDE, SIDE, 1])


def open_reader(_names):
    return tf.data.Dataset.from_generator(frames, tf.float32).unbatch()


def clips(reader):
    windows = reader.window(4, shift=1, drop_remainder=True).flat_map(lambda window: window).batch(4)
    return windows if "--no-shuffle" in sys.argv else windows.shuffle(256)


names = tf.data.Dataset.from_tensor_slices([f"part-{n}" for n in range(16)])
readers = names.batch(4).map(open_reader, num_parallel_calls=1)
dataset = readers.interleave(clips, cycle_length=4, num_parallel_calls=1, deterministic=False).batch(32)

for epoch in range(EPOCHS):  # reprokit: step
    for batch in dataset:
        pass
