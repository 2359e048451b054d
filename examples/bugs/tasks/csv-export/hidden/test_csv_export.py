import unittest

from csv_export import export, field


class CsvExportTest(unittest.TestCase):
    def test_inch_mark(self) -> None:
        self.assertEqual(field('12" pipe, steel'), '"12"" pipe, steel"')

    def test_several_quotes(self) -> None:
        self.assertEqual(export([['"a"', "b"]]), '"""a""",b\r\n')

    def test_other_values(self) -> None:
        self.assertEqual(export([["a,b", "c\nd", "e\\f"]]), '"a,b","c\nd",e\\f\r\n')
