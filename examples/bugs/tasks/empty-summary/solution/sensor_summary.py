"""Summaries of sensor logs."""

from sensor_log import readings


def summary(lines: list[str]) -> tuple[int, int]:
    """Return the count and the peak of the readings, or (0, 0) for none."""
    values = list(readings(lines))
    count = sum(1 for _ in values)
    return count, max(values, default=0)


def headline(lines: list[str]) -> str:
    """Describe a log in one line."""
    count, peak = summary(lines)
    return f"{count} readings, peak {peak}"
