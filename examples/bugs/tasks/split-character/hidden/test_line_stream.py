import unittest

from line_stream import lines


class LineStreamTest(unittest.TestCase):
    def test_two_bytes(self) -> None:
        self.assertEqual(list(lines([b"caf\xc3", b"\xa9\n"])), ["café"])

    def test_byte_by_byte(self) -> None:
        self.assertEqual(
            list(lines(bytes([byte]) for byte in "€\n日本".encode())), ["€", "日本"]
        )

    def test_ascii(self) -> None:
        self.assertEqual(list(lines([b"a\n\nb", b"c"])), ["a", "", "bc"])

    def test_invalid(self) -> None:
        with self.assertRaises(UnicodeDecodeError):
            list(lines([b"\xff\n"]))

    def test_lazy(self) -> None:
        chunks = iter([b"a\n", b"b"])
        self.assertEqual(next(lines(chunks)), "a")
        self.assertEqual(list(chunks), [b"b"])
