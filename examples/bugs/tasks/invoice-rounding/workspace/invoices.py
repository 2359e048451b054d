"""Invoice totals."""

from decimal import Decimal

from money import percent_of, to_cents


def tax(net: Decimal, rate: Decimal) -> Decimal:
    """Return the tax at `rate` percent, in whole cents."""
    return to_cents(percent_of(net, rate))


def total(prices: list[str], rate: str) -> Decimal:
    """Add the prices, then the tax on their sum."""
    net = sum((Decimal(price) for price in prices), Decimal(0))
    return net + tax(net, Decimal(rate))
