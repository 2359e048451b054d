"""Times of day and zone offsets, as minutes."""


def parse_time(text: str) -> int:
    """Return the minutes since midnight of HH:MM."""
    hours, minutes = text.split(":")
    return int(hours) * 60 + int(minutes)


def parse_offset(text: str) -> int:
    """Return the minutes east of UTC of +HH:MM or -HH:MM."""
    sign = -1 if text.startswith("-") else 1
    return sign * parse_time(text[1:])


def format_time(minutes: int) -> str:
    """Format minutes as HH:MM, wrapping at midnight."""
    return f"{minutes // 60 % 24:02d}:{minutes % 60:02d}"
