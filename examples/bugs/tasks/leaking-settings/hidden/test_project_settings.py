import unittest

from layers import overlay
from project_settings import load, tab_width


class ProjectSettingsTest(unittest.TestCase):
    def test_later_project(self) -> None:
        self.assertEqual(tab_width({"editor": {"tab": 2}}), 2)
        self.assertEqual(tab_width({}), 4)

    def test_independent_result(self) -> None:
        base = {"a": {"x": 1}}
        overlay(base, {})["a"]["x"] = 2
        self.assertEqual(base, {"a": {"x": 1}})

    def test_merge(self) -> None:
        self.assertEqual(load({"editor": {"tab": 8}})["editor"], {"tab": 8, "wrap": 80})
