//! Statistics, and the forms of a report. The reference values are those of `SciPy` 1.17.1.

use std::fmt::Write;

use wink_core::Timestamp;
use wink_evals::scorers::{custom, exact};
use wink_evals::{Dataset, Latency, Report, Score};
use wink_journal::{MemoryStore, Query};
use wink_runtime::list_runs;

use crate::fixtures::{both, dataset};

/// Samples that pass under both variants, only `a`, only `b`, and neither.
fn outcomes(counts: [usize; 4]) -> Dataset {
    let rows = ["y,y,y\n", "y,n,y\n", "n,y,y\n", "n,n,y\n"].iter().zip(counts);
    dataset(&rows.fold("a,b,expected\n".to_owned(), |text, (row, count)| text + &row.repeat(count)))
}

#[track_caller]
fn assert_near<const N: usize>(ours: [f64; N], scipy: [f64; N]) {
    assert!(ours.iter().zip(scipy).all(|(a, b)| (a - b).abs() < 1e-9), "{ours:?} is not {scipy:?}");
}

/// `binomtest(passed, total).proportion_ci(method="wilson")`
#[tokio::test]
async fn the_interval_is_wilsons() {
    for (passed, total, interval) in [
        (0, 10, [0.0, 0.277_532_799_863]),
        (7, 10, [0.396_778_147_461, 0.892_208_732_594]),
        (10, 10, [0.722_467_200_137, 1.0]),
        (81, 263, [0.255_288_519_878, 0.366_209_576_983]),
        (1, 1, [0.206_549_314_377, 1.0]),
    ] {
        let report = both(&outcomes([passed, 0, 0, total - passed]), exact(), 1).await;
        assert_near(report.experiments[0].pass_rate_interval, interval);
    }
}

/// `binomtest(better, better + worse).pvalue`
#[tokio::test]
async fn passes_are_compared_by_an_exact_sign_test() {
    for (better, worse, p) in [
        (0, 0, 1.0),
        (5, 0, 0.0625),
        (6, 0, 0.031_25),
        (9, 3, 0.145_996_093_75),
        (4, 4, 1.0),
        (1, 7, 0.070_312_5),
        (130, 100, 0.055_613_577_781),
    ] {
        let comparison =
            both(&outcomes([3, worse, better, 2]), exact(), 1).await.comparisons.remove(0);
        assert_eq!((comparison.improved.len(), comparison.regressed.len()), (better, worse));
        assert_near([comparison.p_value], [p]);
        assert_eq!(comparison.is_significant(), better == 6);
    }
}

/// `ttest_rel(b, a)`, and its `confidence_interval()`
#[tokio::test]
async fn scores_are_compared_by_a_paired_t_test() {
    let (a, b) =
        ([0.5, 0.25, 1.0, 0.0, 0.75, 0.5, 0.5, 0.25], [0.75, 0.5, 1.0, 0.25, 0.5, 1.0, 0.75, 0.75]);
    let mut text = "a,b,expected\n".to_owned();
    a.iter().zip(b).for_each(|(a, b)| writeln!(text, "{a},{b},0").unwrap());
    let scorer = custom("itself", |value: f64, _: u8| Score::new(value, true, ""));
    let comparison = both(&dataset(&text), scorer, 1).await.comparisons.remove(0);
    assert_near([comparison.score_p_value.unwrap()], [0.041_156_228_489]);
    assert_near(comparison.score_interval.unwrap(), [0.011_619_293_829, 0.425_880_706_171]);
}

#[tokio::test]
async fn repeats_do_not_pass_for_more_samples() {
    let dataset = outcomes([2, 0, 5, 3]);
    let (once, thrice) = (both(&dataset, exact(), 1).await, both(&dataset, exact(), 3).await);
    assert_eq!((thrice.experiments[1].passed, thrice.experiments[1].total), (21, 30));
    assert_near(thrice.experiments[1].pass_rate_interval, once.experiments[1].pass_rate_interval);
    assert_near([thrice.comparisons[0].p_value], [0.0625]);
}

async fn mixed() -> Report {
    let text =
        "id,a,b,expected\nsame,y,y,y\nup,n,y,y\n\"<b>&\u{1b}[2J\",y,\"\"\"no\",y\ndown,y,outage,y";
    let mut report = both(&dataset(text), exact(), 1).await;
    report.finished_at = Timestamp::default();
    for experiment in &mut report.experiments {
        experiment.latency_ms = Latency::default();
        for sample in &mut experiment.samples {
            (sample.latency_ms, sample.run) = (Some(1500), "r1".parse().unwrap());
        }
    }
    report
}

#[tokio::test]
async fn a_report_is_text_in_a_terminal_and_in_junit() {
    let report = mixed().await;
    insta::assert_snapshot!(format!("{report}\n{}", report.to_junit()));
}

#[tokio::test]
async fn a_saved_report_is_listed_as_one_and_not_as_a_run() {
    let (report, store) = (mixed().await, MemoryStore::new());
    report.save(&store).await.unwrap();
    report.save(&store).await.unwrap();
    assert_eq!(Report::load(&store, &report.id).await.unwrap(), report);

    let listed = Report::list(&store).await.unwrap();
    assert_eq!((listed.len(), listed[0].experiments[0].passed), (1, 3));
    assert!(listed[0].experiments[0].samples.is_empty());
    assert!(list_runs(&store, Query::default()).await.unwrap().is_empty());
}

#[tokio::test]
async fn repeats_give_pass_at_k_and_the_cost_of_a_solved_task() {
    // Of four runs each, one sample passes all, one two, and one none.
    let answers = ["y", "y", "y", "y", "y", "n", "y", "n", "n", "n", "n", "n"];
    let model = answers
        .into_iter()
        .fold(wink_testkit::ScriptedModel::new(), wink_testkit::ScriptedModel::text);
    let runner =
        crate::fixtures::runner(&model).with_prices(wink_core::Prices::new(100_000.0, 0.0));
    let variant = wink_evals::Variant::new("v", &runner, &crate::fixtures::parrot());
    let eval =
        wink_evals::Eval::new(&dataset("a,expected\n1,y\n2,y\n3,y"), wink_evals::scorers::exact());
    let report = eval.variant(variant).repeats(4).concurrency(1).run().await.unwrap();

    let result = &report.experiments[0];
    let eighteenths = |rate: &f64| format!("{:.6}", rate * 18.0);
    let [any, all] = [&result.pass_at_k, &result.pass_all_k]
        .map(|it| it.values().map(eighteenths).collect::<Vec<_>>());
    assert_eq!(any, ["9.000000", "11.000000", "12.000000", "12.000000"]);
    assert_eq!(all, ["9.000000", "7.000000", "6.000000", "6.000000"]);
    assert_eq!(result.cost_per_solved_usd.map(|usd| format!("{usd:.6}")).unwrap(), "2.000000");
    assert!(report.to_string().contains("pass@2   61.1%    pass^2   38.9%"), "{report}");
}
