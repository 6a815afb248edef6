"""Replace this with the code that shows the bug."""

import sys
import time

kept = []
for step in range(3000):
    result = bytes([step % 256]) * 50_000
    if "--control" not in sys.argv:
        kept.append(result)
    time.sleep(0.001)
