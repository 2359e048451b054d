"""Turn chunks of bytes into lines."""

from collections.abc import Iterable, Iterator


def lines(chunks: Iterable[bytes]) -> Iterator[str]:
    """Yield each line of a UTF-8 stream, without its newline, once it is complete.

    The last line needs no newline. Invalid UTF-8 raises UnicodeDecodeError.
    """
    pending = b""
    for chunk in chunks:
        pending += chunk
        *complete, pending = pending.split(b"\n")
        yield from (line.decode() for line in complete)
    if pending:
        yield pending.decode()
