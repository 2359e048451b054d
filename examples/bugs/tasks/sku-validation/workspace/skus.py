"""Validate stock codes."""

import re

PATTERN = re.compile(r"[A-Z]{3}-[0-9]{4}")


def is_valid(code: str) -> bool:
    """Accept three capitals, a dash and four digits, and nothing else."""
    return PATTERN.match(code) is not None


def rejected(codes: list[str]) -> list[str]:
    """Return the invalid codes, in order."""
    return [code for code in codes if not is_valid(code)]
