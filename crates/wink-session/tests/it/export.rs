use serde_json::json;
use wink_session::{Reducers, Session, Snapshot};

use crate::{Audit, Spend, Spent, wallet};

#[test]
fn an_export_reads_back_whole() {
    let reducers = wallet().slice::<Audit>();
    let mut session = Session::new(reducers.clone());
    session.dispatch(Spend(3)).unwrap();
    session.dispatch(Audit("paid".into())).unwrap();

    let json = session.snapshot().to_json().unwrap();
    insta::assert_snapshot!(json, @r#"{"version":1,"slices":[{"name":"audit","kind":"log","items":["paid"]},{"name":"spent","kind":"state","items":[3]}]}"#);

    let snapshot = Snapshot::from_json(&json, &reducers).unwrap();
    assert_eq!(snapshot.to_json().unwrap(), json);
    let mut resumed = Session::from_snapshot(reducers, snapshot);
    resumed.dispatch(Spend(1)).unwrap();
    assert_eq!(resumed.latest(), Some(&Spent(4)));
}

#[test]
fn an_import_names_what_it_cannot_read() {
    let error = |json, reducers| Snapshot::from_json(&json, &reducers).unwrap_err().to_string();
    let spent = |item| json!({"version": 1, "slices": [{"name": "spent", "kind": "state", "items": [item]}]});
    insta::assert_snapshot!(error(spent(json!(1)), Reducers::new()), @"no type is registered for `spent`: add it with `Reducers::on` or `Reducers::slice`");
    insta::assert_snapshot!(error(spent(json!("x")), wallet()), @r#"`spent` does not convert to or from JSON: invalid type: string "x", expected u32"#);
    insta::assert_snapshot!(error(json!({"version": 2}), wallet()), @"this export has format version 2, which needs a newer wink");
}
