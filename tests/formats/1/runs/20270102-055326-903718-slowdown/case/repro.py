import sys

known = {"list": list, "set": set}[sys.argv[1]](range(60))
print(sum(number in known for number in range(500_000)))
