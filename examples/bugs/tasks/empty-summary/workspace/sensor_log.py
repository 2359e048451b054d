"""Read sensor logs."""

from collections.abc import Iterable, Iterator


def is_data(line: str) -> bool:
    """Tell whether a line is neither blank nor a # comment."""
    return bool(line.strip()) and not line.lstrip().startswith("#")


def readings(lines: Iterable[str]) -> Iterator[int]:
    """Yield readings lazily, so that a live stream can be followed."""
    for line in lines:
        if is_data(line):
            yield int(line)
