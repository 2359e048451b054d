import unittest

from release_numbers import sort_key
from updater import latest, needs_update


class UpdaterTest(unittest.TestCase):
    def test_minor(self) -> None:
        self.assertTrue(needs_update("1.9.0", ["1.10.0"]))

    def test_major(self) -> None:
        self.assertEqual(latest(["9.0", "v10.0", "2.1"]), "v10.0")

    def test_key(self) -> None:
        self.assertLess(sort_key("1.0.3"), sort_key("1.0.20"))

    def test_same_release(self) -> None:
        self.assertFalse(needs_update("1.2", ["v1.2.0"]))
