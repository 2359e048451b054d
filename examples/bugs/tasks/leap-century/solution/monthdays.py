"""Month lengths in the Gregorian calendar."""

LENGTHS = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)


def days_in_month(year: int, month: int) -> int:
    """Return the length of a month, where January is 1."""
    if month == 2 and year % 4 == 0 and (year % 100 != 0 or year % 400 == 0):
        return 29
    return LENGTHS[month - 1]


def exists(year: int, month: int, day: int) -> bool:
    """Tell whether a date is in the calendar."""
    return 1 <= month <= 12 and 1 <= day <= days_in_month(year, month)
