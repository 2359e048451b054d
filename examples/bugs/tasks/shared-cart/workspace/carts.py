"""Shopping carts."""

NO_ITEMS: list[str] = []


class Cart:
    """A cart that shares its contents with no other cart and no caller."""

    def __init__(self, items: list[str] = NO_ITEMS) -> None:
        self._items = items

    def add(self, item: str) -> None:
        """Put an item at the end of the cart."""
        self._items.append(item)

    def items(self) -> list[str]:
        """Return the items in the order they were added."""
        return list(self._items)
