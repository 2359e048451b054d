use calendar::days_in;

#[test]
fn every_fourth_year_is_longer() {
    assert_eq!([2023, 2024].map(days_in), [365, 366]);
}

#[test]
fn only_every_fourth_century_is_longer() {
    assert_eq!([1900, 2000].map(days_in), [365, 366]);
}
