"""Seat bookings for a hall."""


class Hall:
    """A grid of seats, with rows and seats counted from 0."""

    def __init__(self, rows: int, seats: int) -> None:
        self._taken = [[False] * seats for _ in range(rows)]

    def book(self, row: int, seat: int) -> bool:
        """Book one seat. Return False if it was already taken."""
        if self._taken[row][seat]:
            return False
        self._taken[row][seat] = True
        return True

    def free(self) -> int:
        """Count the seats that are not booked."""
        return sum(row.count(False) for row in self._taken)
