"""Mark search terms in text.

A term is plain text, and may occur inside a word.
"""

import re


def mark(text: str, term: str) -> str:
    """Put brackets around each occurrence of a term, ignoring case.

    The text keeps its own case. An empty term marks nothing.
    """
    if not term:
        return text
    pattern = re.compile(re.escape(term), re.IGNORECASE)
    return pattern.sub(lambda found: f"[{found.group()}]", text)
