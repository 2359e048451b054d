import unittest

from preferences import Preferences


class PreferencesTest(unittest.TestCase):
    def test_mute(self) -> None:
        prefs = Preferences()
        prefs.choose("volume", 0)
        self.assertEqual(prefs.value("volume"), 0)

    def test_no_fade(self) -> None:
        prefs = Preferences()
        prefs.choose("fade", 0)
        self.assertEqual(prefs.value("fade"), 0)

    def test_other_values(self) -> None:
        prefs = Preferences()
        prefs.choose("fade", 9)
        self.assertEqual(prefs.value("fade"), 9)
        self.assertEqual(prefs.value("volume"), 50)
