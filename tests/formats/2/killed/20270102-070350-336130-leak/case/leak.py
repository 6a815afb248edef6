import time

seen = []
for step in range(1000):
    seen.append(bytes([step % 251]) * 200_000)
    time.sleep(0.01)
