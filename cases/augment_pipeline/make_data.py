"""Write JPEG files of 224 by 224 pixels."""

import os

import numpy as np
import tensorflow as tf

jpeg = tf.io.encode_jpeg((np.indices((224, 224, 3)).sum(axis=0) % 256).astype(np.uint8))
for number in range(int(os.environ.get("IMAGES", "1000"))):
    tf.io.write_file(f"data/{number}.jpg", jpeg)
