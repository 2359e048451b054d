"""Text for a countdown timer."""


def clock(seconds: int) -> str:
    """Format seconds as M:SS, with a leading minus sign if negative."""
    minutes, rest = divmod(abs(seconds), 60)
    sign = "-" if seconds < 0 else ""
    return f"{sign}{minutes}:{rest:02d}"


def remaining(deadline: int, now: int) -> str:
    """Format the time left, which is negative after the deadline."""
    return clock(deadline - now)


def label(name: str, deadline: int, now: int) -> str:
    """Return the timer's name and its time left."""
    return f"{name} {remaining(deadline, now)}"
