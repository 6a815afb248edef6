import time

for step in range(300):
    last = bytes([step % 251]) * 200_000
    time.sleep(0.003)
