def mean(prices):
    return sum(prices) / len(prices)
