"""Meeting times in UTC.

Offsets are written as +HH:MM or -HH:MM.
"""

from offsets import format_time, parse_offset, parse_time


def to_utc(local: str, offset: str) -> str:
    """Convert a local HH:MM time to UTC, wrapping at midnight."""
    return format_time(parse_time(local) - parse_offset(offset))


def agenda(meetings: list[tuple[str, str]]) -> list[str]:
    """Return the sorted UTC times of (local time, offset) pairs."""
    times = [to_utc(local, offset) for local, offset in meetings]
    return sorted(times)
