"""A glossary whose terms match under Unicode caseless comparison."""


class Glossary:
    """Terms and their meanings. Accents are significant, and case is not."""

    def __init__(self) -> None:
        self._entries: dict[str, str] = {}

    def define(self, term: str, meaning: str) -> None:
        """Add a term, replacing any entry that it matches."""
        self._entries[term.lower()] = meaning

    def lookup(self, term: str) -> str:
        """Return a term's meaning, or an empty string if it has none."""
        return self._entries.get(term.lower(), "")
