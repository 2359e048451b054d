import unittest

from thumbcache import Cache


class ThumbcacheTest(unittest.TestCase):
    def test_read_counts(self) -> None:
        cache = Cache(2)
        cache.put("a", b"1")
        cache.put("b", b"2")
        self.assertEqual(cache.get("a"), b"1")
        cache.put("c", b"3")
        self.assertEqual(cache.stored(), {"a", "c"})

    def test_write_counts(self) -> None:
        cache = Cache(2)
        for key in "abac":
            cache.put(key, b"1")
        self.assertEqual(cache.stored(), {"a", "c"})

    def test_oldest_goes(self) -> None:
        cache = Cache(2)
        for key in "abc":
            cache.put(key, b"1")
        with self.assertRaises(KeyError):
            cache.get("a")
