import unittest

from emitter import Emitter


class EmitterTest(unittest.TestCase):
    def test_two_one_time(self) -> None:
        bus = Emitter()
        seen = []
        bus.once(seen.append)
        bus.once(seen.append)
        bus.emit("a")
        self.assertEqual(seen, ["a", "a"])

    def test_mixed(self) -> None:
        bus = Emitter()
        seen = []
        bus.once(seen.append)
        bus.on(seen.append)
        bus.emit("a")
        bus.emit("b")
        self.assertEqual(seen, ["a", "a", "b"])

    def test_only_once(self) -> None:
        bus = Emitter()
        seen = []
        bus.once(seen.append)
        bus.emit("a")
        bus.emit("b")
        self.assertEqual(seen, ["a"])
