"""Make a small data set and save it, again and again. Nothing should be left of one pass in the next."""

import os
import sys

import numpy as np
import tensorflow as tf

SAVES = int(os.environ.get("SAVES", "600"))

for number in range(SAVES):  # reprokit: step
    dataset = tf.data.Dataset.from_tensors(np.arange(3))
    if "--no-save" in sys.argv:
        elements = list(dataset)
    else:
        tf.data.experimental.save(dataset, "saved")
    if "--clear-session" in sys.argv:
        tf.keras.backend.clear_session()
