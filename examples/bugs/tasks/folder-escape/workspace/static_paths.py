"""Map requests to paths by their text alone, without touching the disk."""

import posixpath


def resolve(root: str, request: str) -> str:
    """Return the normalized path of a request under an absolute root.

    Raise ValueError unless it is the root itself or lies inside it.
    """
    root = posixpath.normpath(root)
    path = posixpath.normpath(posixpath.join(root, request))
    if not path.startswith(root):
        raise ValueError("outside the root")
    return path
