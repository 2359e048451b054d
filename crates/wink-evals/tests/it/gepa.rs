//! The search for a better prompt.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use serde_json::json;
use wink_core::{Message, ModelError, ModelErrorKind, Prices};
use wink_evals::optimize::{Ending, Gepa, Optimization, Optimizer, Target, Verdict};
use wink_evals::{Dataset, Sample, Score, Trial, Variant, scorers};
use wink_journal::MemoryStore;
use wink_prompt::{Prompt, Section};
use wink_runtime::{Agent, Runner};
use wink_testkit::{ScriptedModel, SeenRequest, text_reply};

const TOPICS: usize = 5;

/// The case `<N>` is answered rightly if the prompt has the rule of its topic.
fn agent() -> Agent {
    let prompt = Prompt::builder("quiz", "rules").param("case");
    let prompt = prompt.section(Section::new("law", "Law", "Never lie.").locked(true));
    let prompt = prompt.section(Section::new("off", "Off", "Unseen.").enabled(false));
    Agent::new(prompt.section(Section::new("task", "Task", "Answer <${case}>.")).build().unwrap())
        .unwrap()
}

fn dataset(count: usize) -> Dataset {
    let sample = |n: usize| {
        Sample::new(n.to_string(), json!(n.to_string()), json!(format!("rule{}", n % TOPICS)))
    };
    Dataset::new("cases", (0..count).map(sample)).unwrap()
}

fn case(request: &SeenRequest) -> usize {
    request.instructions.split(['<', '>']).nth(1).unwrap().parse().unwrap()
}

fn answer(request: &SeenRequest) -> String {
    let rule = format!("rule{}", case(request) % TOPICS);
    if request.instructions.contains(&rule) { rule } else { "no idea".to_owned() }
}

fn student() -> ScriptedModel {
    ScriptedModel::from_fn(|request| Ok(text_reply(answer(request))))
}

fn asked(request: &SeenRequest) -> String {
    let Message::User(first) = &request.messages[0] else { panic!("{request:?}") };
    first.text().into_owned()
}

/// Adds the rule that the first example expected.
fn teacher() -> ScriptedModel {
    ScriptedModel::from_fn(|request| {
        let asked = asked(request);
        let current = asked.split("```").nth(1).unwrap().trim();
        let rule = asked.lines().find_map(|line| line.strip_prefix("Expected output: ")).unwrap();
        Ok(text_reply(format!("```\n{current} {rule}\n```")))
    })
}

struct Lab {
    student: ScriptedModel,
    teacher: ScriptedModel,
    store: MemoryStore,
}

impl Lab {
    fn new(student: ScriptedModel, teacher: ScriptedModel) -> Self {
        Self { student, teacher, store: MemoryStore::new() }
    }

    /// A reply costs one dollar.
    fn runner(&self, model: &ScriptedModel) -> Runner {
        Runner::new(model.clone(), self.store.clone()).with_prices(Prices::new(100_000.0, 0.0))
    }

    async fn try_run(&self, gepa: Gepa) -> Result<Optimization, String> {
        let original = Variant::new("original", &self.runner(&self.student), &agent());
        let found = gepa.reflect_with(&self.runner(&self.teacher)).run(&original).await;
        found.map_err(|error| error.to_string())
    }

    async fn run(&self, gepa: Gepa) -> Optimization {
        self.try_run(gepa).await.unwrap()
    }
}

fn gepa(samples: usize, max_runs: usize) -> Gepa {
    Gepa::new(&dataset(samples), scorers::exact(), max_runs)
}

#[tokio::test]
async fn rules_are_learned_and_no_pair_of_wording_and_sample_is_run_twice() {
    let lab = Lab::new(student(), teacher());
    let found = lab.run(gepa(60, 300)).await;
    assert_eq!(
        (found.ending, found.held_out.before, found.held_out.after),
        (Some(Ending::Solved), Some(0.0), Some(1.0))
    );
    let requests = lab.student.requests();
    let distinct: HashSet<_> = requests.iter().map(|request| &request.instructions).collect();
    assert_eq!([requests.len(), distinct.len()], [found.runs; 2]);
    assert_eq!(found.sections.len(), 1);
    assert!(requests.iter().all(|request| request.instructions.contains("Never lie.")));
    let labels = "exactly one of: rule0, rule1, rule2, rule3, rule4.";
    assert!(asked(&lab.teacher.requests()[0]).contains(labels));
    assert_eq!(Optimization::load(&lab.store, &found.id).await.unwrap(), found);
}

#[tokio::test]
async fn the_trait_gives_the_winners_words() {
    let lab = Lab::new(student(), teacher());
    let target = Target::new(&lab.runner(&lab.student), &agent());
    let rewording =
        gepa(60, 300).reflect_with(&lab.runner(&lab.teacher)).optimize(&target).await.unwrap();
    let better = rewording.apply(&agent()).unwrap();
    assert_eq!(
        better.prompt().render(json!({"case": "1"})).unwrap().text().matches("rule").count(),
        TOPICS
    );
}

#[tokio::test]
async fn held_out_samples_reach_no_choice_and_a_winner_that_fails_there_is_not_proposed() {
    let lab = Lab::new(student(), teacher());
    let found = lab.run(gepa(30, 150)).await;
    let shown: String = lab.teacher.requests().iter().map(asked).collect();
    let is_shown = |id: &String| shown.contains(&format!("case: {id}\n"));
    assert!(found.training.iter().any(is_shown));
    assert!(!found.held_out.ids.iter().chain(&found.validation).any(is_shown));
    let held_out = found.held_out.ids.clone();
    let is_held_out = move |request: &SeenRequest| held_out.contains(&case(request).to_string());
    let order: Vec<_> = lab.student.requests().iter().map(&is_held_out).collect();
    assert!(order.is_sorted() && found.has_improved());

    // With every held-out answer wrong, the search is the same.
    let spoiled = ScriptedModel::from_fn(move |it| {
        Ok(text_reply(if is_held_out(it) { "no".into() } else { answer(it) }))
    });
    let other = Lab::new(spoiled, teacher()).run(gepa(30, 150)).await;
    assert_eq!((&other.candidates, other.winner), (&found.candidates, found.winner));
    assert!(!other.has_improved() && other.rewording(&agent()).is_empty());
}

#[tokio::test]
async fn the_same_seed_gives_the_same_search_at_any_concurrency() {
    let run = async |seed, at_once| {
        Lab::new(student(), teacher()).run(gepa(45, 120).seed(seed).concurrency(at_once)).await
    };
    let [first, again, other] = [run(1, 1).await, run(1, 8).await, run(2, 8).await];
    assert_eq!((&first.candidates, &first.held_out), (&again.candidates, &again.held_out));
    assert_ne!(first.held_out.ids, other.held_out.ids);
}

#[tokio::test]
async fn a_bad_proposal_is_never_run_and_ten_in_a_row_end_the_search() {
    let long = format!("```\n${{case}}{}\n```", "x".repeat(20_000));
    let replies = [
        "No fence, ${case}.",
        "```\nAnswer.\n```",
        "```\n${case} ${other}\n```",
        "```\n${case} costs $5\n```",
        "```\n```",
        &long,
        "```\n Answer <${case}>.\n```",
    ];
    let teacher = replies
        .iter()
        .cycle()
        .take(20)
        .fold(ScriptedModel::new(), |model, reply| model.text(*reply));
    let lab = Lab::new(student(), teacher);
    let found = lab.run(gepa(30, 500)).await;
    assert_eq!((found.ending, lab.teacher.requests().len()), (Some(Ending::Stalled), 10));
    let verdicts: Vec<_> = found.candidates[1..8].iter().map(|it| it.verdict).collect();
    assert_eq!(verdicts, [&[Verdict::Invalid; 6][..], &[Verdict::Repeated]].concat());
    assert!(
        lab.student
            .requests()
            .iter()
            .all(|it| it.instructions.ends_with(&format!("Answer <{}>.", case(it))))
    );
    assert_eq!((found.held_out.after, found.held_out.p_value), (Some(0.0), Some(1.0)));
}

#[tokio::test]
async fn any_limit_on_runs_holds_and_leaves_room_for_the_held_out_test() {
    for max_runs in (30..130).step_by(7) {
        let lab = Lab::new(student(), teacher());
        let found = lab.run(gepa(60, max_runs)).await;
        assert!(lab.student.requests().len() <= max_runs, "{max_runs}");
        assert!(found.candidates.len() > 1 && found.held_out.after.is_some(), "{found:#}");
    }
}

#[tokio::test]
async fn a_limit_on_cost_counts_reflections_and_a_judge() {
    let lab = Lab::new(student(), teacher());
    let judge = |trial: &Trial<'_>| {
        Score::check(*trial.output == trial.sample.expected, "wrong").with_cost_usd(Some(0.5))
    };
    let found = lab.run(Gepa::new(&dataset(30), judge, 500).max_cost_usd(110.0)).await;
    let [runs, reflections] = [&lab.student, &lab.teacher]
        .map(|it| f64::from(u32::try_from(it.requests().len()).unwrap()));
    let spent = 1.5 * runs + reflections;
    assert!(spent <= 110.0 && (found.cost_usd.unwrap() - spent).abs() < 1e-6, "{found:#}");
    assert!(found.ending == Some(Ending::MaxCost) && found.has_improved(), "{found:#}");

    let lab = Lab::new(student(), teacher());
    let fault = lab.try_run(gepa(30, 500).max_cost_usd(20.0)).await.unwrap_err();
    assert!(fault.contains("raise the limit") && lab.student.requests().len() == 1, "{fault}");
}

#[tokio::test]
async fn an_outage_is_not_blamed_on_the_prompt_and_no_mark_is_made_twice() {
    let (is_down, marks) = (Arc::new(AtomicBool::new(true)), Arc::new(AtomicUsize::new(0)));
    let (down, count) = (Arc::clone(&is_down), Arc::clone(&marks));
    let student = ScriptedModel::from_fn(move |request| {
        if request.instructions.matches("rule").count() > 1 && down.load(Ordering::Relaxed) {
            return Err(ModelError::new(ModelErrorKind::Unavailable, "the server is down"));
        }
        Ok(text_reply(answer(request)))
    });
    // Its reasons never recur, like a test runner's that have the time in them.
    let scorer = move |trial: &Trial<'_>| {
        Score::check(*trial.output == trial.sample.expected, count.fetch_add(1, Ordering::Relaxed))
    };
    let (lab, gepa) = (Lab::new(student, teacher()), Gepa::new(&dataset(30), scorer, 150));
    assert!(lab.try_run(gepa.clone()).await.unwrap_err().contains("the server is down"));
    is_down.store(false, Ordering::Relaxed);
    let found = lab.run(gepa.clone()).await;
    assert_eq!(
        (marks.load(Ordering::Relaxed), lab.teacher.requests().len()),
        (found.runs, found.candidates.len() - 1)
    );

    let paid = [&lab.student, &lab.teacher].map(|it| it.requests().len());
    assert_eq!(lab.run(gepa).await.reused_runs, found.runs);
    assert_eq!([&lab.student, &lab.teacher].map(|it| it.requests().len()), paid);
}

#[tokio::test]
async fn the_reflecting_model_gets_a_bounded_trace_with_the_end_of_the_feedback() {
    let talker = ScriptedModel::from_fn(|_| Ok(text_reply("word ".repeat(100_000))));
    let lab = Lab::new(talker, teacher());
    let scorer =
        |_: &Trial<'_>| Score::check(false, format!("{}AssertionError", "noise\n".repeat(50_000)));
    lab.run(Gepa::new(&dataset(30), scorer, 30)).await;
    let request = asked(&lab.teacher.requests()[0]);
    assert!(request.len() < 30_000 && request.matches("AssertionError").count() == 3, "{request}");
}

#[tokio::test]
async fn samples_with_the_same_input_count_once() {
    let twins = |distinct: usize| {
        let sample = |n: usize| {
            Sample::new(n.to_string(), json!((n % distinct).to_string()), json!("rule0"))
        };
        Gepa::new(&Dataset::new("twins", (0..60).map(sample)).unwrap(), scorers::exact(), 100)
    };
    let lab = Lab::new(student(), teacher());
    assert!(lab.try_run(twins(10)).await.unwrap_err().contains("that differ in their input: 10"));
    let found = lab.run(twins(30)).await;
    let ids = found.training.iter().chain(&found.validation).chain(&found.held_out.ids);
    let inputs: Vec<_> = ids.map(|id| id.parse::<usize>().unwrap() % 30).collect();
    assert_eq!([inputs.len(), HashSet::<_>::from_iter(inputs.clone()).len()], [30; 2]);
}

#[tokio::test]
async fn a_fallbacks_answers_are_not_credited_to_a_prompt() {
    let ailing = ScriptedModel::from_fn(|request| {
        if request.instructions.contains("rule") {
            return Err(ModelError::new(ModelErrorKind::Unavailable, "the server is down"));
        }
        Ok(text_reply("no idea"))
    });
    let (lab, fallback) = (Lab::new(ailing, teacher()), student());
    let runner = lab.runner(&lab.student).with_fallback(fallback.clone());
    let gepa = gepa(30, 100).reflect_with(&lab.runner(&lab.teacher));
    assert!(gepa.run(&Variant::new("original", &runner, &agent())).await.is_err());
    assert!(fallback.requests().is_empty());
}

#[tokio::test]
async fn a_sample_that_is_always_rejected_ends_no_search_and_flatters_no_winner() {
    let bad = Lab::new(student(), teacher()).run(gepa(30, 150)).await.held_out.improved.remove(0);
    let rejecting = |is_rejected: Box<dyn Fn(&SeenRequest) -> bool + Send + Sync>| {
        ScriptedModel::from_fn(move |request| {
            if is_rejected(request) {
                return Err(ModelError::new(ModelErrorKind::BadRequest, "not allowed"));
            }
            Ok(text_reply(answer(request)))
        })
    };
    let ending = format!("<{bad}>.");
    let student = rejecting(Box::new(move |request| request.instructions.ends_with(&ending)));
    let found = Lab::new(student, teacher()).run(gepa(30, 150)).await;
    assert!(found.has_improved() && !found.held_out.improved.contains(&bad), "{found:#}");

    let lab = Lab::new(rejecting(Box::new(|_| true)), teacher());
    assert!(lab.try_run(gepa(30, 150).concurrency(1)).await.unwrap_err().contains("not allowed"));
    assert_eq!(lab.student.requests().len(), 3);
}

#[tokio::test]
async fn no_run_starts_once_a_judge_has_passed_the_limit_on_cost() {
    let lab = Lab::new(student(), teacher());
    let judge = |trial: &Trial<'_>| {
        let passed = *trial.output == trial.sample.expected;
        Score::check(passed, "wrong").with_cost_usd(Some(if passed { 60.0 } else { 0.0 }))
    };
    let found =
        lab.run(Gepa::new(&dataset(30), judge, 500).max_cost_usd(100.0).concurrency(1)).await;
    assert!(found.cost_usd.unwrap() <= 161.0 && !found.has_improved(), "{found:#}");
    assert_eq!((found.ending, found.held_out.after), (Some(Ending::MaxCost), None));
}

#[tokio::test]
async fn a_judge_that_fails_is_paid_for_and_one_that_is_down_stops_the_search() {
    let verdict = || Ok(text_reply(r#"{"reason": "No.", "rating": "wrong"}"#));
    let with = async |judge: &ScriptedModel| {
        let lab = Lab::new(student(), teacher());
        let scorer = scorers::Judge::new(&lab.runner(judge), "It is right.").unwrap();
        let found = lab.try_run(Gepa::new(&dataset(30), scorer, 60)).await;
        (
            found,
            [&lab.student, &lab.teacher, judge].map(|it| it.requests().len()).iter().sum::<usize>(),
        )
    };
    let is_changed = |request: &SeenRequest| !asked(request).contains("no idea");
    let puzzled =
        ScriptedModel::from_fn(
            move |it| if is_changed(it) { Ok(text_reply("Hm.")) } else { verdict() },
        );
    let (found, replies) = with(&puzzled).await;
    assert_eq!(format!("{:.0}", found.unwrap().cost_usd.unwrap()), replies.to_string());

    let down = || ModelError::new(ModelErrorKind::Unavailable, "the server is down");
    let ailing =
        ScriptedModel::from_fn(move |it| if is_changed(it) { Err(down()) } else { verdict() });
    assert!(with(&ailing).await.0.unwrap_err().contains("the server is down"));
}
