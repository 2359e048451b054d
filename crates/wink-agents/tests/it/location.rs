use wink_agents::StoreLocation;

#[test]
fn a_location_is_shown_without_what_may_be_a_password() {
    let cases = [
        ("runs.db", "runs.db"),
        ("redis://db:6379/2", "redis://db:6379/2"),
        ("rediss://me:secret@db/2", "rediss://***@db/2"),
        ("valkey://:se@c/ret@db", "valkey://***@db"),
        ("redis://db?pass=secret", "redis://db?***"),
        ("redis://db?pass=se@cret", "redis://***"),
        ("postgres://me:secret@one:1,two:2/db", "postgres://***@one:1,two:2/db"),
        ("postgresql:///db?password=secret", "postgresql:///db?***"),
    ];
    for (given, shown) in cases {
        let location = StoreLocation::new(given);
        assert_eq!(location.to_string(), shown);
        assert_eq!(format!("{location:?}"), format!("StoreLocation({shown:?})"));
        assert_eq!(location.is_redacted(), given != shown);
    }
}

#[test]
fn a_mistyped_address_is_not_taken_for_a_file() {
    for given in
        ["host=db user=me password=secret", "postgres:/me:secret@db/wink", "Redis:secret@db"]
    {
        let location = StoreLocation::new(given);
        let error = location.open_existing().err().unwrap().to_string();
        assert!(error.contains("is no URL") && !format!("{error} {location}").contains("secret"));
    }
    assert!(StoreLocation::new("./host=db").open_existing().is_ok());
}
