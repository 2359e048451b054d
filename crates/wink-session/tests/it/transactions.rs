use std::sync::{Arc, Mutex};

use wink_session::{Session, Subscribers};

use crate::{Audit, Note, Spend, Spent, wallet};

#[test]
fn restore_replaces_state_and_keeps_logs() {
    let mut session = Session::new(wallet());
    session.dispatch(Spend(1)).unwrap();
    let before = session.snapshot();
    session.dispatch(Spend(2)).unwrap();
    session.dispatch(Note(1, 1)).unwrap();
    session.dispatch(Audit("later".into())).unwrap();
    assert_eq!(before.latest(), Some(&Spent(1)));

    session.restore(&before);
    assert_eq!(session.latest(), Some(&Spent(1)));
    assert!(session.slice::<Note>().is_empty());
    assert_eq!(session.slice::<Audit>().len(), 1);
}

#[test]
fn staged_events_are_private_until_commit() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let sink = Arc::clone(&seen);
    let mut session = Session::new(wallet());
    session.subscribe(&Subscribers::new().on(move |e: &Spend| sink.lock().unwrap().push(e.0)));

    let mut transaction = session.begin();
    transaction.dispatch(Spend(4)).unwrap();
    assert_eq!(transaction.state().latest(), Some(&Spent(4)));
    assert_eq!((session.latest::<Spent>(), seen.lock().unwrap().len()), (None, 0));

    session.commit(transaction).unwrap();
    assert_eq!(session.latest(), Some(&Spent(4)));
    assert_eq!(*seen.lock().unwrap(), [4]);
}

#[test]
fn a_rolled_back_transaction_commits_only_its_logs() {
    let mut session = Session::new(wallet());
    let mut transaction = session.begin();
    transaction.dispatch(Spend(4)).unwrap();
    transaction.dispatch(Audit("tried".into())).unwrap();
    transaction.roll_back();
    let events: Vec<_> =
        transaction.events().map(|event| (event.name(), event.data().get())).collect();
    assert_eq!(events, [("audit", "\"tried\"")]);

    session.commit(transaction).unwrap();
    assert_eq!((session.latest::<Spent>(), session.slice::<Audit>().len()), (None, 1));
}

#[test]
fn concurrent_transactions_are_reduced_in_commit_order() {
    let mut session = Session::new(wallet());
    let [first, second, third] = [4, 5, 6].map(|amount| {
        let mut transaction = session.begin();
        transaction.dispatch(Spend(amount)).unwrap();
        transaction
    });
    session.commit(first).unwrap();
    session.commit(second).unwrap();
    assert_eq!(session.commit(third).unwrap_err().to_string(), "over budget");
    assert_eq!(session.latest(), Some(&Spent(9)));
}
