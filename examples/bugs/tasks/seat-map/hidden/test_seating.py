import unittest

from seating import Hall


class SeatingTest(unittest.TestCase):
    def test_other_row(self) -> None:
        hall = Hall(3, 4)
        hall.book(0, 1)
        self.assertTrue(hall.book(2, 1))

    def test_free_count(self) -> None:
        hall = Hall(5, 2)
        hall.book(4, 0)
        self.assertEqual(hall.free(), 9)

    def test_double_booking(self) -> None:
        hall = Hall(2, 2)
        self.assertTrue(hall.book(1, 1))
        self.assertFalse(hall.book(1, 1))
