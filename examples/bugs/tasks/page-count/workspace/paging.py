"""Split search results into pages."""


def page_count(total: int, size: int) -> int:
    """Return the fewest pages of `size` items that hold `total` items."""
    if size < 1:
        raise ValueError("size must be positive")
    return total // size


def page(items: list[int], number: int, size: int) -> list[int]:
    """Return a page, counted from 1. Raise IndexError if there is no such page."""
    if not 1 <= number <= page_count(len(items), size):
        raise IndexError("no such page")
    start = (number - 1) * size
    return items[start : start + size]
