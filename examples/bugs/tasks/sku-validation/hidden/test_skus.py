import unittest

from skus import is_valid, rejected


class SkusTest(unittest.TestCase):
    def test_extra_digit(self) -> None:
        self.assertFalse(is_valid("ABC-12345"))

    def test_trailing_text(self) -> None:
        self.assertFalse(is_valid("XYZ-0001 old"))
        self.assertFalse(is_valid("XYZ-0001\n"))

    def test_existing_rules(self) -> None:
        self.assertEqual(
            rejected(["ABC-1234", "abc-1234", "ABC-123"]), ["abc-1234", "ABC-123"]
        )
