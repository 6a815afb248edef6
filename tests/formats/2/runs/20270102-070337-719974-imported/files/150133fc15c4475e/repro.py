import statistics
from os import long_gone

print(statistics.median([]))
