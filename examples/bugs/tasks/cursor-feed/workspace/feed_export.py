"""Export a whole feed."""

from feed_pages import fetch


def export(events: list[str], prefix: str, size: int) -> list[str]:
    """Collect every event with the prefix, in order, a page at a time."""
    found: list[str] = []
    cursor = 0
    while True:
        page = fetch(events, prefix, cursor, size)
        found.extend(page.events)
        if not page.more or not page.events:
            return found
        cursor += size
