import unittest

from highlight import mark


class HighlightTest(unittest.TestCase):
    def test_dot(self) -> None:
        self.assertEqual(mark("1.5 or 125", "1.5"), "[1.5] or 125")

    def test_other_punctuation(self) -> None:
        self.assertEqual(mark("a|b a", "a|b"), "[a|b] a")
        self.assertEqual(mark("pay $5", "$5"), "pay [$5]")

    def test_case(self) -> None:
        self.assertEqual(mark("Tea, tea", "TEA"), "[Tea], [tea]")

    def test_empty(self) -> None:
        self.assertEqual(mark("tea", ""), "tea")
