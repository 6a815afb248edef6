import os
import time

os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
import tensorflow as tf

for length in range(200, 500):
    total = float(tf.reduce_sum(tf.range(length * 50_000.0)))
    time.sleep(0.05)
