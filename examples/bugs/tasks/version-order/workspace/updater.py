"""Choose updates.

Releases may be listed in any order.
"""

from release_numbers import sort_key


def latest(releases: list[str]) -> str:
    """Return the newest of one or more releases."""
    return max(releases, key=sort_key)


def needs_update(installed: str, releases: list[str]) -> bool:
    """Tell whether any release is newer than the installed one."""
    current = sort_key(installed)
    return any(sort_key(release) > current for release in releases)
