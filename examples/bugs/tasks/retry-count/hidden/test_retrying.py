import unittest
from unittest.mock import Mock

from retrying import with_retries


class RetryingTest(unittest.TestCase):
    def test_third_try(self) -> None:
        action = Mock(side_effect=[TimeoutError, TimeoutError, "ok"])
        self.assertEqual(with_retries(action, 2), "ok")

    def test_gives_up(self) -> None:
        action = Mock(side_effect=TimeoutError)
        with self.assertRaises(TimeoutError):
            with_retries(action, 4)
        self.assertEqual(action.call_count, 5)

    def test_no_retries(self) -> None:
        action = Mock(side_effect=TimeoutError)
        with self.assertRaises(TimeoutError):
            with_retries(action, 0)
        self.assertEqual(action.call_count, 1)

    def test_other_error(self) -> None:
        action = Mock(side_effect=ValueError)
        with self.assertRaises(ValueError):
            with_retries(action, 3)
        self.assertEqual(action.call_count, 1)
