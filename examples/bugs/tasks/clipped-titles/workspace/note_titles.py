"""Titles for notes.

Each note is a text file, and its title comes from the file name.
"""

EXTENSION = ".txt"


def title(filename: str) -> str:
    """Drop one final .txt, if any, and turn underscores into spaces."""
    stem = filename.rstrip(EXTENSION)
    return stem.replace("_", " ")


def listing(filenames: list[str]) -> list[str]:
    """Return the sorted titles of the .txt files."""
    return sorted(title(name) for name in filenames if name.endswith(EXTENSION))
