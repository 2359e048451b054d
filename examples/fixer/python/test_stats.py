import unittest

from stats import median


class MedianTest(unittest.TestCase):
    def test_an_odd_count(self) -> None:
        self.assertEqual(median([9, 1, 4]), 4)

    def test_an_even_count(self) -> None:
        self.assertEqual(median([9, 1, 4, 2]), 3)
