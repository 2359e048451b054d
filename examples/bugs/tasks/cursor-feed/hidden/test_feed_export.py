import unittest

from feed_export import export
from feed_pages import fetch


class FeedExportTest(unittest.TestCase):
    def test_gap(self) -> None:
        self.assertEqual(export(["a1", "b1", "b2", "b3", "a2"], "a", 2), ["a1", "a2"])

    def test_late_start(self) -> None:
        self.assertEqual(export(["b1", "b2", "b3", "a1"], "a", 1), ["a1"])

    def test_unfiltered(self) -> None:
        self.assertEqual(export(["a", "b", "c"], "", 2), ["a", "b", "c"])
        self.assertEqual(export([], "", 2), [])

    def test_scan_is_bounded(self) -> None:
        self.assertEqual(fetch(["b", "a"], "a", 0, 1), ([], True))
