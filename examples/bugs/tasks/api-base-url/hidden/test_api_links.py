import unittest

from api_links import status_url, user_url
from url_tools import join


class ApiLinksTest(unittest.TestCase):
    def test_versioned_base(self) -> None:
        self.assertEqual(
            user_url("https://api.example/v2", "7"), "https://api.example/v2/users/7"
        )

    def test_leading_slash(self) -> None:
        self.assertEqual(
            status_url("https://api.example/v2/"), "https://api.example/v2/status"
        )

    def test_join(self) -> None:
        self.assertEqual(
            join("https://api.example/a/b", "/c"), "https://api.example/a/b/c"
        )

    def test_encoding(self) -> None:
        self.assertEqual(
            user_url("https://api.example", "a/b"), "https://api.example/users/a%2Fb"
        )
