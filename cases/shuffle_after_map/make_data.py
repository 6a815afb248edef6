"""Write JPEG files of 320 by 240 pixels."""

import os

import numpy as np
import tensorflow as tf

pixels = (np.indices((240, 320, 3)).sum(axis=0) % 256).astype(np.uint8)
with tf.Graph().as_default(), tf.compat.v1.Session() as session:
    jpeg = session.run(tf.image.encode_jpeg(pixels))
for number in range(int(os.environ.get("IMAGES", "1000"))):
    with open(f"data/{number}.jpg", "wb") as file:
        file.write(jpeg)
