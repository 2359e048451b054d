"""Repeat calls that fail for a moment."""

from collections.abc import Callable


def with_retries(action: Callable[[], str], retries: int) -> str:
    """Call `action`, and after a TimeoutError up to `retries` more times.

    The last TimeoutError is raised. Any other error is raised at once.
    """
    failures = 0
    while True:
        try:
            return action()
        except TimeoutError:
            failures += 1
            if failures > retries:
                raise
