"""Combine layers of settings.

A layer maps section names to the values in each section.
"""

Settings = dict[str, dict[str, int]]


def overlay(base: Settings, top: Settings) -> Settings:
    """Merge two layers section by section, with `top` winning.

    The result is independent of both layers, and neither is changed.
    """
    result = {name: dict(values) for name, values in base.items()}
    for section, values in top.items():
        result.setdefault(section, {}).update(values)
    return result
