import unittest

from countdown import clock, label, remaining


class CountdownTest(unittest.TestCase):
    def test_overdue(self) -> None:
        self.assertEqual(remaining(10, 100), "-1:30")

    def test_under_a_minute(self) -> None:
        self.assertEqual(clock(-5), "-0:05")

    def test_whole_minutes(self) -> None:
        self.assertEqual(clock(-120), "-2:00")

    def test_not_overdue(self) -> None:
        self.assertEqual(clock(0), "0:00")
        self.assertEqual(label("eggs", 185, 0), "eggs 3:05")
