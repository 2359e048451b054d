"""Token lifetimes.

All times carry a time zone.
"""

from datetime import datetime


def age(issued: datetime, now: datetime) -> int:
    """Return the whole seconds since issue, negative for a future token."""
    return int((now - issued).total_seconds() // 1)


def is_live(issued: datetime, now: datetime, lifetime: int) -> bool:
    """Accept a token from its issue until just before `lifetime` seconds pass."""
    elapsed = age(issued, now)
    return 0 <= elapsed < lifetime
