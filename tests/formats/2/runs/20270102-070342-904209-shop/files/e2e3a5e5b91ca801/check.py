import prices

assert prices.TOTAL == 4
