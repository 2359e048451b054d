"""Links to the resources of an API.

Every link lies under the base URL, which may end with a slash.
"""

from url_tools import join, segment


def user_url(base: str, user: str) -> str:
    """Return the link to one user."""
    return join(base, f"users/{segment(user)}")


def status_url(base: str) -> str:
    """Return the link to the status page."""
    return join(base, "/status")
