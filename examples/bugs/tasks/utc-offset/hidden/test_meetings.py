import unittest

from meetings import agenda, to_utc
from offsets import parse_offset


class MeetingsTest(unittest.TestCase):
    def test_west(self) -> None:
        self.assertEqual(to_utc("09:00", "-03:30"), "12:30")

    def test_offsets(self) -> None:
        self.assertEqual(parse_offset("-09:30"), -570)
        self.assertEqual(parse_offset("-00:45"), -45)

    def test_east_and_whole_hours(self) -> None:
        self.assertEqual(
            agenda([("01:00", "+05:45"), ("09:00", "-05:00")]), ["14:00", "19:15"]
        )
