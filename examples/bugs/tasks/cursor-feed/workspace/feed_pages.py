"""Serve a feed in pages."""

from typing import NamedTuple


class Page(NamedTuple):
    """Matching events, and whether the feed goes on."""

    events: list[str]
    more: bool


def fetch(events: list[str], prefix: str, cursor: int, size: int) -> Page:
    """Scan at most `size` events from the cursor, keeping those with the prefix."""
    window = events[cursor : cursor + size]
    matches = [event for event in window if event.startswith(prefix)]
    return Page(matches, cursor + size < len(events))
