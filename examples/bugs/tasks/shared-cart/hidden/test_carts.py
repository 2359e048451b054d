import unittest

from carts import Cart


class CartsTest(unittest.TestCase):
    def test_new_cart_is_empty(self) -> None:
        Cart().add("tea")
        self.assertEqual(Cart().items(), [])

    def test_callers_list_is_kept(self) -> None:
        saved = ["tea"]
        Cart(saved).add("jam")
        self.assertEqual(saved, ["tea"])

    def test_order(self) -> None:
        cart = Cart(["tea"])
        cart.add("jam")
        self.assertEqual(cart.items(), ["tea", "jam"])
