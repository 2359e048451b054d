"""Settings for one project."""

from layers import Settings, overlay

DEFAULTS: Settings = {"editor": {"tab": 4, "wrap": 80}}


def load(overrides: Settings) -> Settings:
    """Return the defaults with a project's overrides laid over them."""
    return overlay(DEFAULTS, overrides)


def tab_width(overrides: Settings) -> int:
    """Return the tab width for a project."""
    return load(overrides)["editor"]["tab"]
