import unittest

from sensor_log import readings
from sensor_summary import headline, summary


class SensorSummaryTest(unittest.TestCase):
    def test_peak(self) -> None:
        self.assertEqual(headline(["3", "# note", "9", "4"]), "3 readings, peak 9")

    def test_negative(self) -> None:
        self.assertEqual(summary(["-7", "-2"]), (2, -2))

    def test_empty(self) -> None:
        self.assertEqual(summary([""]), (0, 0))

    def test_reader_is_lazy(self) -> None:
        lines = iter(["1", "2"])
        self.assertEqual(next(readings(lines)), 1)
        self.assertEqual(list(lines), ["2"])
