"""Write JPEG files of square images."""

import os

import numpy as np
import tensorflow as tf

side = int(os.environ.get("SIDE", "96"))
jpeg = tf.io.encode_jpeg((np.indices((side, side, 3)).sum(axis=0) % 256).astype(np.uint8))
for number in range(int(os.environ.get("IMAGES", "1600"))):
    tf.io.write_file(f"data/{number}.jpg", jpeg)
