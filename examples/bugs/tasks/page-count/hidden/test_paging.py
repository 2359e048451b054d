import unittest

from paging import page, page_count


class PagingTest(unittest.TestCase):
    def test_last_page(self) -> None:
        self.assertEqual(page(list(range(21)), 3, 10), [20])

    def test_partial_pages(self) -> None:
        self.assertEqual(page_count(1, 5), 1)
        self.assertEqual(page_count(8, 3), 3)

    def test_full_pages(self) -> None:
        self.assertEqual(page_count(20, 10), 2)
        self.assertEqual(page_count(0, 10), 0)

    def test_out_of_range(self) -> None:
        with self.assertRaises(IndexError):
            page([1, 2], 2, 2)
