import unittest

from monthdays import days_in_month, exists


class MonthdaysTest(unittest.TestCase):
    def test_reported(self) -> None:
        self.assertFalse(exists(2100, 2, 29))

    def test_other_centuries(self) -> None:
        self.assertEqual(days_in_month(1900, 2), 28)
        self.assertEqual(days_in_month(2200, 2), 28)

    def test_leap_years(self) -> None:
        self.assertEqual(days_in_month(2000, 2), 29)
        self.assertEqual(days_in_month(2024, 2), 29)

    def test_other_dates(self) -> None:
        self.assertFalse(exists(2023, 2, 29))
        self.assertTrue(exists(2100, 12, 31))
