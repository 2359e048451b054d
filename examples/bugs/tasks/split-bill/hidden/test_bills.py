import unittest

from bills import by_seat, shares


class BillsTest(unittest.TestCase):
    def test_three_ways(self) -> None:
        self.assertEqual(shares(100, 3), [34, 33, 33])

    def test_never_overcharges(self) -> None:
        self.assertEqual(shares(11, 4), [3, 3, 3, 2])

    def test_even(self) -> None:
        self.assertEqual(by_seat(10, ["a", "b"]), {"a": 5, "b": 5})

    def test_nobody(self) -> None:
        with self.assertRaises(ValueError):
            shares(10, 0)
