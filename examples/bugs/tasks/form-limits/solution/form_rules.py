"""Length rules for forms."""

from collections.abc import Callable


def build(limits: dict[str, int]) -> dict[str, Callable[[str], bool]]:
    """Make a check for each field that accepts text up to that field's limit."""
    checks: dict[str, Callable[[str], bool]] = {}

    def fits(limit: int) -> Callable[[str], bool]:
        return lambda text: len(text) <= limit

    for field in sorted(limits):
        checks[field] = fits(limits[field])
    return checks


def too_long(limits: dict[str, int], form: dict[str, str]) -> list[str]:
    """List the fields that exceed their limits, sorted by name."""
    checks = build(limits)
    return [name for name, check in checks.items() if not check(form.get(name, ""))]
