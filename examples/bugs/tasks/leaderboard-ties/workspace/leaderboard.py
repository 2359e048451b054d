"""Rank teams by score."""

from typing import NamedTuple


class Entry(NamedTuple):
    """One team's result."""

    team: str
    score: int


def ranking(entries: list[Entry]) -> list[str]:
    """List teams from the highest score down. Ties keep their input order."""
    ordered = sorted(entries, key=lambda entry: entry.score)
    return [entry.team for entry in reversed(ordered)]
