import unittest

from stockroom import reserve


class StockroomTest(unittest.TestCase):
    def test_refused(self) -> None:
        stock = {"nut": 5, "bolt": 0}
        with self.assertRaises(ValueError):
            reserve(stock, [("nut", 2), ("bolt", 1)])
        self.assertEqual(stock, {"nut": 5, "bolt": 0})

    def test_repeated_item(self) -> None:
        stock = {"nut": 5}
        with self.assertRaises(ValueError):
            reserve(stock, [("nut", 3), ("nut", 3)])
        self.assertEqual(stock, {"nut": 5})

    def test_accepted(self) -> None:
        stock = {"nut": 5}
        reserve(stock, [("nut", 3), ("nut", 2)])
        self.assertEqual(stock, {"nut": 0})
