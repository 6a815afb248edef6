"""Write GZIP TFRecord files of 25,600 examples, each with 16 features of 16 floats."""

import os
import shutil

import tensorflow as tf

values = tf.train.Feature(float_list=tf.train.FloatList(value=range(16)))
example = tf.train.Example(features=tf.train.Features(feature={f"f{n}": values for n in range(16)}))
record = example.SerializeToString()

with tf.io.TFRecordWriter("data/part-0.gz", "GZIP") as writer:
    for _ in range(256 * 100):
        writer.write(record)
for n in range(1, int(os.environ.get("FILES", "48"))):
    shutil.copyfile("data/part-0.gz", f"data/part-{n}.gz")
