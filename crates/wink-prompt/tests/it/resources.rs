//! Lifetimes, closing and errors of resources.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier, Mutex};
use std::thread;

use wink_fs::Workspace;
use wink_prompt::Context;
use wink_prompt::resources::{Binding, ResourceError, Resources, Scope};
use wink_session::Session;

#[derive(Debug)]
struct A;
#[derive(Debug)]
struct B;
#[derive(Debug)]
struct C;

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<&'static str>>>);

impl Log {
    fn hook<T>(&self, entry: &'static str) -> impl Fn(&T) + Send + Sync + use<T> {
        let log = self.clone();
        move |_| log.0.lock().unwrap().push(entry)
    }

    fn take(&self) -> Vec<&'static str> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

fn same<T: Send + Sync + 'static>(one: &Scope, other: &Scope) -> bool {
    Arc::ptr_eq(&one.get::<T>().unwrap(), &other.get::<T>().unwrap())
}

fn error_of_a(resources: &Resources) -> ResourceError {
    resources.open().and_then(|run| run.call().get::<A>()).unwrap_err()
}

#[test]
fn each_lifetime_shares_an_instance_as_far_as_it_says() {
    let resources = Resources::new()
        .instance(7_u8)
        .bind(Binding::singleton(|_| Ok(A)))
        .bind(Binding::per_call(|_| Ok(B)))
        .bind(Binding::prototype(|_| Ok(C)));
    let (run, other_run) = (resources.open().unwrap(), resources.open().unwrap());
    let (call, other_call) = (run.call(), run.call());

    assert!(same::<u8>(&run, &other_run));
    assert!(same::<A>(&call, &other_call) && !same::<A>(&run, &other_run));
    assert!(same::<B>(&call, &call) && !same::<B>(&call, &other_call));
    assert!(!same::<C>(&call, &call));
    assert!(matches!(run.get::<B>(), Err(ResourceError::OutsideCall { .. })));
}

#[test]
fn a_per_call_resource_ends_with_its_context() {
    let log = Log::default();
    let binding = Binding::per_call(|_| Ok(A)).on_close(log.hook("closed"));
    let run = Resources::new().bind(binding).open().unwrap();
    let call = || {
        let context = Context::builder(&Session::default(), &Workspace::new());
        let context = context.resources(&run).build();
        let instance = context.resource::<A>().unwrap();
        context.finish();
        instance
    };

    assert!(!Arc::ptr_eq(&call(), &call()));
    assert_eq!(log.take(), ["closed", "closed"]);
}

#[test]
fn only_eager_resources_are_made_unasked() {
    let log = Log::default();
    let (a, b) = (log.hook("a"), log.hook("b"));
    let lazy = Binding::singleton(|_| Ok(A)).after_create(move |made| {
        a(made);
        Ok(())
    });
    let eager = Binding::singleton(|_| Ok(B)).eager().after_create(move |made| {
        b(made);
        Ok(())
    });

    let run = Resources::new().bind(lazy).bind(eager).open().unwrap();
    assert_eq!(log.take(), ["b"]);
    assert!(same::<A>(&run, &run) && same::<B>(&run, &run));
    assert_eq!(log.take(), ["a"]);
}

#[test]
fn a_later_layer_wins_and_hides_no_duplicate() {
    let upper = Resources::new().instance(2_u8);
    let run = Resources::new().instance(1_u8).instance('a').and(&upper).open().unwrap();
    assert_eq!((*run.get::<u8>().unwrap(), *run.get::<char>().unwrap()), (2, 'a'));

    let twice = Resources::new().instance(1_u8).instance(1_u8);
    for layers in [twice.clone().and(&upper), upper.and(&twice)] {
        assert!(matches!(layers.open(), Err(ResourceError::Duplicate { name: "u8", .. })));
    }
}

#[test]
fn a_scope_closes_its_own_once_newest_first_despite_a_panic() {
    let log = Log::default();
    let b = log.hook("b");
    let panics = move |made: &B| {
        b(made);
        panic!("cannot close");
    };
    let run = Resources::new()
        .bind(Binding::per_call(|r| Ok(*r.get::<char>()? as u8)).on_close(log.hook("call")))
        .bind(Binding::singleton(|r| Ok(r.get::<B>().map(|_| 'x')?)).on_close(log.hook("char")))
        .bind(Binding::singleton(|r| Ok(r.get::<C>().map(|_| B)?)).on_close(panics))
        .bind(Binding::prototype(|_| Ok(C)).on_close(log.hook("c")))
        .open()
        .unwrap();
    let call = run.call();
    call.get::<C>().unwrap();
    call.get::<u8>().unwrap();

    call.close();
    call.close();
    assert_eq!(log.take(), ["call", "c"]);
    assert!(matches!(call.get::<B>(), Err(ResourceError::Closed { .. })));

    drop(run);
    assert!(log.take().is_empty(), "a call keeps its run's scope");
    drop(call);
    assert_eq!(log.take(), ["char", "b", "c"]);
}

#[test]
fn a_failed_start_closes_what_it_made() {
    let log = Log::default();
    let sick = Binding::singleton(|_| Ok(B)).after_create(|_| Err("no answer".into()));
    let resources = Resources::new()
        .bind(Binding::singleton(|_| Ok(A)).eager().on_close(log.hook("a")))
        .bind(sick.eager().on_close(log.hook("b")));

    assert!(matches!(resources.open(), Err(ResourceError::Provider { .. })));
    assert_eq!(log.take(), ["b", "a"]);
}

#[test]
fn each_resource_mistake_has_its_own_error() {
    let a = || Resources::new().bind(Binding::singleton(|r| Ok(r.get::<B>().map(|_| A)?)));
    let b = || Binding::prototype(|r| Ok(r.get::<C>().map(|_| B)?));
    let mistakes = [
        Resources::new(),
        a(),
        a().bind(b()).bind(Binding::prototype(|r| Ok(r.get::<B>().map(|_| C)?))),
        a().instance(A),
        a().bind(Binding::<B>::singleton(|_| Err("connection refused".into()))),
        a().bind(Binding::<B>::singleton(|_| panic!("a bug"))),
        a().bind(b()).bind(Binding::per_call(|_| Ok(C))),
        a().bind(b().eager()),
    ];
    let errors = mistakes.map(|resources| error_of_a(&resources).to_string());
    insta::assert_snapshot!(errors.join("\n").replace("it::resources::", ""), @r"
    `A` is not bound: add it to the resources of the prompt or the run
    `B`, which `A` needs, is not bound: add it to the resources of the prompt or the run
    resources need each other: `B` -> `C` -> `B`; remove one of these needs
    `A` is bound twice: remove one binding, or replace it with `Resources::and`
    `B` could not be made: connection refused
    `B` could not be made: its provider panicked
    the singleton `A` would outlive the per-call `C` that it needs: give both the same lifetime
    `B` is eager, which only a singleton can be: remove `eager`
    ");
}

#[test]
fn concurrent_calls_make_a_singleton_once() {
    let resources = Resources::new().bind(Binding::singleton(|_| Ok(AtomicUsize::new(0)))).bind(
        Binding::singleton(|r| {
            r.get::<AtomicUsize>()?.fetch_add(1, Ordering::Relaxed);
            thread::yield_now();
            Ok(A)
        }),
    );
    for _ in 0..50 {
        let (run, start) = (resources.open().unwrap(), Barrier::new(4));
        thread::scope(|threads| {
            for _ in 0..4 {
                threads.spawn(|| (start.wait(), run.call().get::<A>().unwrap()));
            }
        });
        assert_eq!(run.get::<AtomicUsize>().unwrap().load(Ordering::Relaxed), 1);
    }
}

#[test]
fn a_cycle_entered_from_both_ends_is_an_error_not_a_deadlock() {
    // The first two providers meet, so each holds one end before it asks for the other.
    let (barrier, entered) = (Barrier::new(2), AtomicUsize::new(0));
    let meet =
        Arc::new(move || (entered.fetch_add(1, Ordering::SeqCst) < 2).then(|| barrier.wait()));
    let meet_too = Arc::clone(&meet);
    let a = Binding::singleton(move |r| {
        meet();
        Ok(r.get::<B>().map(|_| A)?)
    });
    let b = Binding::singleton(move |r| {
        meet_too();
        Ok(r.get::<A>().map(|_| B)?)
    });
    let run = Resources::new().bind(a).bind(b).open().unwrap();

    let errors = thread::scope(|threads| {
        let other = threads.spawn(|| run.get::<A>().unwrap_err());
        [run.get::<B>().unwrap_err(), other.join().unwrap()]
    });
    for error in errors {
        assert!(matches!(error, ResourceError::Cycle { path, .. } if path.len() == 3));
    }
}

#[test]
fn an_instance_that_arrives_after_its_call_is_closed_at_once() {
    let (log, steps) = (Log::default(), Arc::new(Barrier::new(2)));
    let provider_steps = Arc::clone(&steps);
    let slow = Binding::per_call(move |_| {
        provider_steps.wait();
        provider_steps.wait();
        Ok(A)
    });
    let call = Resources::new().bind(slow.on_close(log.hook("a"))).open().unwrap().call();

    thread::scope(|threads| {
        let late = threads.spawn(|| call.get::<A>());
        steps.wait();
        call.close();
        steps.wait();
        assert!(matches!(late.join().unwrap(), Err(ResourceError::Closed { .. })));
    });
    assert_eq!(log.take(), ["a"]);
}
