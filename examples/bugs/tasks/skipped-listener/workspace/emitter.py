"""A small event emitter."""

from collections.abc import Callable


class Emitter:
    """Call listeners in the order they subscribed."""

    def __init__(self) -> None:
        self._listeners: list[Callable[[str], None]] = []

    def on(self, listener: Callable[[str], None]) -> None:
        """Subscribe to every event."""
        self._listeners.append(listener)

    def once(self, listener: Callable[[str], None]) -> None:
        """Subscribe to the next event only."""

        def wrapper(event: str) -> None:
            self._listeners.remove(wrapper)
            listener(event)

        self.on(wrapper)

    def emit(self, event: str) -> None:
        """Send an event to everyone who is subscribed when it starts."""
        for listener in self._listeners:
            listener(event)
