"""Player preferences."""

DEFAULTS = {"volume": 50, "fade": 3, "balance": 0}


class Preferences:
    """Chosen values, backed by the defaults."""

    def __init__(self) -> None:
        self._chosen: dict[str, int] = {}

    def choose(self, name: str, value: int) -> None:
        """Remember a choice."""
        self._chosen[name] = value

    def value(self, name: str) -> int:
        """Return the choice, or the default if none was made."""
        return self._chosen.get(name, DEFAULTS[name])
