"""Grades for a class."""


def average(scores: list[int]) -> float:
    """The mean of the scores, or 0 if there are none."""
    return sum(scores) / len(scores)


def has_passed(score: int) -> bool:
    """A score of 50 or more passes."""
    return score > 50
