"""Build URLs from parts."""

from urllib.parse import quote


def segment(text: str) -> str:
    """Percent-encode text as a single path segment."""
    return quote(text, safe="")


def join(base: str, path: str) -> str:
    """Append a path to a base URL, with exactly one slash between them.

    The base has no query or fragment.
    """
    return base.rstrip("/") + "/" + path.lstrip("/")
