import prices

print(prices.mean([]))
