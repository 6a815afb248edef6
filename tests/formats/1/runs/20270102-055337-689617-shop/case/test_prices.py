import prices


def test_no_prices():
    assert prices.mean([]) == 0
