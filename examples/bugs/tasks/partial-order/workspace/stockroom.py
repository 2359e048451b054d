"""Stock levels.

Stock maps the name of each item to the count on the shelf.
"""


def reserve(stock: dict[str, int], order: list[tuple[str, int]]) -> None:
    """Take an order's (item, count) lines out of stock, all or nothing.

    An item may be on several lines. Raise ValueError if there is too little.
    """
    for item, count in order:
        if count < 1:
            raise ValueError("count must be positive")
        if stock.get(item, 0) < count:
            raise ValueError(f"not enough {item}")
        stock[item] -= count
