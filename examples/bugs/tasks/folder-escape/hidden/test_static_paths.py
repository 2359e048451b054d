import unittest

from static_paths import resolve


class StaticPathsTest(unittest.TestCase):
    def test_sibling(self) -> None:
        with self.assertRaises(ValueError):
            resolve("/site/public", "../public-old/notes.txt")

    def test_absolute_sibling(self) -> None:
        with self.assertRaises(ValueError):
            resolve("/files/", "/files2/a")

    def test_parent(self) -> None:
        with self.assertRaises(ValueError):
            resolve("/files", "../a")

    def test_inside(self) -> None:
        self.assertEqual(resolve("/files", "a/../b"), "/files/b")
        self.assertEqual(resolve("/files", "."), "/files")
        self.assertEqual(resolve("/", "a"), "/a")
