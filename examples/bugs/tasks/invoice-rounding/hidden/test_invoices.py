import unittest
from decimal import Decimal

from invoices import total
from money import to_cents


class InvoicesTest(unittest.TestCase):
    def test_half_cent(self) -> None:
        self.assertEqual(total(["2.50"], "5"), Decimal("2.63"))

    def test_refund(self) -> None:
        self.assertEqual(total(["-2.50"], "5"), Decimal("-2.63"))

    def test_rounding(self) -> None:
        self.assertEqual(to_cents(Decimal("1.005")), Decimal("1.01"))

    def test_below_half(self) -> None:
        self.assertEqual(total(["1.00", "0.02"], "10"), Decimal("1.12"))
