import unittest

from form_rules import build, too_long


class FormRulesTest(unittest.TestCase):
    def test_long_code(self) -> None:
        self.assertEqual(
            too_long({"code": 5, "note": 100}, {"code": "x" * 20}), ["code"]
        )

    def test_own_limit(self) -> None:
        checks = build({"a": 4, "b": 1})
        self.assertTrue(checks["a"]("four"))
        self.assertFalse(checks["b"]("no"))

    def test_one_field(self) -> None:
        self.assertEqual(too_long({"a": 2}, {"a": "ok"}), [])
