/// The price after taking off a discount.
pub fn discounted(price: u32, discount: u32) -> u32 {
    price + discount
}
