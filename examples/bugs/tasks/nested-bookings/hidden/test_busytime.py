import unittest

from busytime import busy_hours, merge


class BusytimeTest(unittest.TestCase):
    def test_nested(self) -> None:
        self.assertEqual(merge([(9, 17), (10, 11)]), [(9, 17)])

    def test_several_nested(self) -> None:
        self.assertEqual(busy_hours([(2, 3), (0, 10), (5, 6)]), 10)

    def test_touching_and_apart(self) -> None:
        self.assertEqual(merge([(5, 6), (1, 2), (2, 3)]), [(1, 3), (5, 6)])
