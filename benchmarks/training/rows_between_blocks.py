import time

import numpy as np

rows = []
for _ in range(1500):
    blocks = [np.ones(8000), np.ones(8000)]
    for block in blocks:
        block.resize(8, refcheck=False)
    rows.append(blocks)
    time.sleep(0.001)
