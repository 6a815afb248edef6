import statistics

print(statistics.median(size for size in (1, 2) if size > 2))
