import unittest

from basket import total


class TotalTest(unittest.TestCase):
    def test_an_empty_basket(self) -> None:
        self.assertEqual(total([]), 0)

    def test_several_items(self) -> None:
        self.assertEqual(total([(5, 3), (20, 1)]), 35)
