"""Share a bill among diners."""


def shares(cents: int, people: int) -> list[int]:
    """Split a bill into shares that add up to it.

    Shares differ by at most one cent, and the larger ones come first.
    """
    if people < 1:
        raise ValueError("nobody to pay")
    base, extra = divmod(cents, people)
    return [base + 1] * extra + [base] * (people - extra)


def by_seat(cents: int, seats: list[str]) -> dict[str, int]:
    """Assign the shares to distinct seats, in order."""
    return dict(zip(seats, shares(cents, len(seats))))
