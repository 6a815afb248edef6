import time

import numpy as np

rows = []
for step in range(1500):
    block = np.ones(8000 + 80 * (step % 2))
    block.resize(8, refcheck=False) if step % 2 else None
    rows.append(block[:8].copy())
    time.sleep(0.001)
