"""Release numbers such as 1.4.2 or v2.0.

A number has one to three numeric parts: major, minor and patch.
"""


def parts(version: str) -> list[str]:
    """Split a version into three parts. Missing parts are zero."""
    found = version.removeprefix("v").split(".")
    return found + ["0"] * (3 - len(found))


def sort_key(version: str) -> tuple[int, ...]:
    """Return a key that orders versions from the oldest to the newest."""
    major, minor, patch = map(int, parts(version))
    return major, minor, patch
