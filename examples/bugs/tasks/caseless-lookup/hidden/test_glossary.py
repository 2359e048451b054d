import unittest

from glossary import Glossary


class GlossaryTest(unittest.TestCase):
    def test_sharp_s(self) -> None:
        book = Glossary()
        book.define("Straße", "street")
        self.assertEqual(book.lookup("STRASSE"), "street")
        self.assertEqual(book.lookup("straße"), "street")

    def test_ligature(self) -> None:
        book = Glossary()
        book.define("FILE", "document")
        self.assertEqual(book.lookup("\ufb01le"), "document")

    def test_accents(self) -> None:
        book = Glossary()
        book.define("Café", "coffee")
        self.assertEqual(book.lookup("CAFÉ"), "coffee")
        self.assertEqual(book.lookup("cafe"), "")
