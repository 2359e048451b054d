"""Work out when a room is busy."""


def merge(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Return the union of (start, end) spans, sorted. Touching spans are joined."""
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def busy_hours(spans: list[tuple[int, int]]) -> int:
    """Count the hours that at least one span covers."""
    return sum(end - start for start, end in merge(spans))
