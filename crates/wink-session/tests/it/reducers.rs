use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::{Deserialize, Serialize};
use wink_session::{
    Reducers, Session, SessionError, Slice, Stored, Subscribers, append_all, replace_latest,
    replace_latest_by, upsert_by,
};

use crate::{Audit, Note, Spend, Spent, wallet};

fn notes_after(reducers: Reducers) -> Vec<Note> {
    let mut session = Session::new(reducers);
    for note in [Note(1, 10), Note(2, 20), Note(1, 11)] {
        session.dispatch(note).unwrap();
    }
    session.slice().to_vec()
}

#[test]
fn stock_reducers_keep_what_their_names_say() {
    let all = [Note(1, 10), Note(2, 20), Note(1, 11)];
    assert_eq!(notes_after(Reducers::new()), all);
    assert_eq!(notes_after(Reducers::new().on(append_all::<Note>())), all);
    assert_eq!(notes_after(Reducers::new().on(replace_latest::<Note>())), [Note(1, 11)]);
    let upserted = notes_after(Reducers::new().on(upsert_by(|note: &Note| note.0)));
    assert_eq!(upserted, [Note(1, 11), Note(2, 20)]);
    let moved = notes_after(Reducers::new().on(replace_latest_by(|note: &Note| note.0)));
    assert_eq!(moved, [Note(2, 20), Note(1, 11)]);
}

#[test]
fn a_keyed_reducer_does_not_scan_its_slice() {
    let keys_made = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&keys_made);
    let mut session = Session::new(Reducers::new().on(upsert_by(move |note: &Note| {
        counter.fetch_add(1, Ordering::Relaxed);
        note.1
    })));
    (0..500).for_each(|n| session.dispatch(Note(0, n)).unwrap());
    assert_eq!(keys_made.load(Ordering::Relaxed), 500);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn mixed_changes_to_a_slice_match_a_plain_vector(ops in prop::collection::vec((0..3_u8, 0..4_u8), 0..40)) {
        let (upsert, move_last) = (upsert_by(|n: &Note| n.0), replace_latest_by(|n: &Note| n.0));
        let (mut slice, mut model) = (Slice::default(), Vec::new());
        for (serial, (op, key)) in (0..).zip(ops) {
            let note = Note(key, serial);
            let at = model.iter().position(|old: &Note| old.0 == key);
            match (op, at) {
                (0, Some(at)) => model[at] = note.clone(),
                (0, None) => model.push(note.clone()),
                _ => {
                    model.retain(|old| old.0 != key);
                    model.extend((op == 1).then(|| note.clone()));
                }
            }
            match op {
                0 => upsert(&mut slice, &note).unwrap(),
                1 => move_last(&mut slice, &note).unwrap(),
                _ => slice.retain(|old| old.0 != key),
            }
            prop_assert_eq!(&slice.to_vec(), &model);
        }
    }
}

#[test]
fn a_refused_event_changes_no_slice_and_is_reported() {
    let audited = Reducers::new().on(|log: &mut Slice<Audit>, spend: &Spend| {
        log.push(Audit(spend.0.to_string()));
        Ok(())
    });
    let mut session = Session::new(audited.and(&wallet()));
    session.dispatch(Spend(7)).unwrap();
    assert_eq!(session.dispatch(Spend(7)).unwrap_err().to_string(), "over budget");
    assert_eq!(session.latest(), Some(&Spent(7)));
    assert_eq!(session.slice::<Audit>().len(), 1);
}

#[test]
fn reducers_shared_by_two_sets_run_once() {
    let shared = wallet();
    let mut session = Session::new(shared.clone().and(&shared));
    session.dispatch(Spend(2)).unwrap();
    assert_eq!(session.latest(), Some(&Spent(2)));
}

#[test]
fn a_log_event_is_kept_even_when_it_feeds_a_reducer() {
    let mut session = Session::new(Reducers::new().on(|notes: &mut Slice<Note>, _: &Audit| {
        notes.push(Note(0, 0));
        Ok(())
    }));
    session.dispatch(Audit("seen".into())).unwrap();
    assert_eq!((session.slice::<Audit>().len(), session.slice::<Note>().len()), (1, 1));
}

#[test]
fn two_types_cannot_share_a_name() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Twin;
    impl Stored for Twin {
        const NAME: &'static str = "note";
    }
    let mut session = Session::default();
    session.dispatch(Note(1, 1)).unwrap();
    assert!(matches!(session.dispatch(Twin), Err(SessionError::NameClash { name: "note", .. })));
    assert_eq!(session.latest(), Some(&Note(1, 1)));
}

#[test]
fn sessions_that_share_subscribers_do_not_share_events() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let sink = Arc::clone(&seen);
    let subscribers = Subscribers::new()
        .on(|_: &Note| panic!("a broken subscriber"))
        .on(move |note: &Note| sink.lock().unwrap().push(note.0));
    let (mut first, mut second) = (Session::default(), Session::default());
    first.subscribe(&subscribers);
    second.subscribe(&subscribers);
    first.dispatch(Note(1, 0)).unwrap();
    second.dispatch(Note(2, 0)).unwrap();
    assert_eq!(*seen.lock().unwrap(), [1, 2]);
    assert_eq!(first.slice::<Note>().to_vec(), [Note(1, 0)]);
}
