import unittest

from note_titles import listing, title


class NoteTitlesTest(unittest.TestCase):
    def test_reported(self) -> None:
        self.assertEqual(title("budget.txt"), "budget")

    def test_other_endings(self) -> None:
        self.assertEqual(title("tax.txt"), "tax")
        self.assertEqual(title("draft"), "draft")
        self.assertEqual(title("a.txt.txt"), "a.txt")

    def test_listing(self) -> None:
        self.assertEqual(
            listing(["to_do.txt", "a.png", "ideas.txt"]), ["ideas", "to do"]
        )
