"""Read GZIP TFRecords from S3 and cache them to a local file. The cache should cost no memory."""

import os
import sys

import tensorflow as tf

FILES = int(os.environ.get("FILES", "48"))  # 100 batches each
AUTOTUNE = tf.data.experimental.AUTOTUNE
FEATURES = {f"f{n}": tf.io.FixedLenFeature([16], tf.float32) for n in range(16)}
release = tuple(int(part) for part in tf.__version__.split(".")[:2])

folder = "data" if "--local" in sys.argv else "s3://records"
if folder.startswith("s3") and release >= (2, 6):
    import tensorflow_io  # noqa: F401  (it registers s3://)

dataset = tf.data.TFRecordDataset([f"{folder}/part-{n}.gz" for n in range(FILES)], compression_type="GZIP")
dataset = dataset.batch(256, num_parallel_calls=AUTOTUNE) if release >= (2, 5) else dataset.batch(256)
dataset = dataset.map(lambda batch: tf.io.parse_example(batch, FEATURES), num_parallel_calls=AUTOTUNE)
if "--no-cache" not in sys.argv:
    dataset = dataset.cache("records.cache")
dataset = dataset.prefetch(AUTOTUNE)

for batch in dataset:  # reprokit: step
    pass
