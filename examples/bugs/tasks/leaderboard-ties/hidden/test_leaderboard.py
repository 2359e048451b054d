import unittest

from leaderboard import Entry, ranking


class LeaderboardTest(unittest.TestCase):
    def test_tie(self) -> None:
        self.assertEqual(ranking([Entry("red", 5), Entry("blue", 5)]), ["red", "blue"])

    def test_three_way_tie(self) -> None:
        self.assertEqual(
            ranking([Entry("b", 1), Entry("c", 1), Entry("d", 2), Entry("a", 1)]),
            ["d", "b", "c", "a"],
        )

    def test_distinct(self) -> None:
        self.assertEqual(ranking([Entry("a", 1), Entry("b", 9)]), ["b", "a"])
        self.assertEqual(ranking([]), [])
