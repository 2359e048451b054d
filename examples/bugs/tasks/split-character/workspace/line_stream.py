"""Turn chunks of bytes into lines."""

from collections.abc import Iterable, Iterator


def lines(chunks: Iterable[bytes]) -> Iterator[str]:
    """Yield each line of a UTF-8 stream, without its newline, once it is complete.

    The last line needs no newline. Invalid UTF-8 raises UnicodeDecodeError.
    """
    pending = ""
    for chunk in chunks:
        pending += chunk.decode()
        *complete, pending = pending.split("\n")
        yield from complete
    if pending:
        yield pending
