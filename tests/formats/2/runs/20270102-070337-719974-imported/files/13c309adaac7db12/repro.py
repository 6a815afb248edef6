import statistics
# from os import long_gone  # disabled by reprokit

print(statistics.median([]))
