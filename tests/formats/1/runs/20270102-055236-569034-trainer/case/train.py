import time

import history

for step in range(300):
    history.record(bytes([step % 251]) * 200_000)
    time.sleep(0.003)
