"""Write comma-separated values as RFC 4180 describes them."""

SPECIAL = ',"\r\n'


def field(value: str) -> str:
    """Encode one value, quoting it only if it needs quotes."""
    if any(char in value for char in SPECIAL):
        return '"' + value.replace('"', '""') + '"'
    return value


def export(rows: list[list[str]]) -> str:
    """Encode rows, ending each with CRLF."""
    return "".join(",".join(map(field, row)) + "\r\n" for row in rows)
