import os
import time

os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
import tensorflow as tf

for size in range(50, 250):
    mean = float(tf.reduce_mean(tf.fill((size, 200, 200, 3), 0.5)))
    time.sleep(0.05)
