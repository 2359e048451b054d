import unittest

from build_order import order


class BuildOrderTest(unittest.TestCase):
    def test_diamond(self) -> None:
        self.assertEqual(
            order({"a": ["b", "c"], "b": ["d"], "c": ["d"]}, "a"), ["d", "b", "c", "a"]
        )

    def test_shortcut(self) -> None:
        self.assertEqual(order({"a": ["b", "c"], "b": ["c"]}, "a"), ["c", "b", "a"])

    def test_real_cycles(self) -> None:
        with self.assertRaises(ValueError):
            order({"a": ["b"], "b": ["a"]}, "a")
        with self.assertRaises(ValueError):
            order({"a": ["a"]}, "a")
