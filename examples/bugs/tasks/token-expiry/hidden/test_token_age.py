import unittest
from datetime import datetime, timedelta

from token_age import age, is_live

START = datetime.fromisoformat("2024-01-01T00:00:00+00:00")


class TokenAgeTest(unittest.TestCase):
    def test_next_day(self) -> None:
        self.assertFalse(is_live(START, START + timedelta(days=1, minutes=5), 3600))

    def test_age(self) -> None:
        self.assertEqual(age(START, START + timedelta(days=3)), 259200)
        self.assertEqual(age(START, START - timedelta(seconds=5)), -5)

    def test_boundaries(self) -> None:
        self.assertTrue(is_live(START, START, 60))
        self.assertFalse(is_live(START, START + timedelta(seconds=60), 60))
