import statistics

unused = 3
print(statistics.median([]))
