//! Conditions, loops and questions that cannot work.

use super::{flow, judge, person, stage, worker};

/// What `wink run` says of each flow, none of which may reach the model.
fn refusals(cases: impl IntoIterator<Item = Vec<String>>) -> String {
    let model = worker();
    let refusal = |stages: Vec<String>| {
        let project = flow(&stages);
        let closed = "'object', additionalProperties = false";
        project.write("judge.toml", project.read("judge.toml").replace("'object'", closed));
        project.run(&model, &[]).exits(2).stderr
    };
    let refusals = cases.into_iter().map(refusal).collect();
    assert!(model.requests().is_empty());
    refusals
}

fn step(name: &str, rest: &str) -> String {
    stage(name, &format!("params.job = 'x'\n{rest}"))
}

#[test]
fn a_condition_that_cannot_work_is_refused_before_anything_runs() {
    let cases = [
        "when = '${z.output}'",
        "when = '${other.output}'",
        "when = '${b.output}'",
        "when = 'yes'",
        "when = true",
        "when = '${a.output} and ${a.output}'",
        "when = '${a.output} == x or y'",
        "when = '${a.transcript}'",
        "when = '${a.output.faild}'",
        "when = '${text.output.failed}'",
        "when = '${a.output.failed} == yes'",
        "when = '${tone.output} == cold'",
        "turns = ['${tone.messages}']",
    ];
    insta::assert_snapshot!(refusals(cases.map(|keys| {
        vec![
            step("b", &format!("{keys}\nneeds = ['a', 'text', 'tone']")),
            judge("a", "params.job = 'x'"),
            step("text", ""),
            step("other", ""),
            person("tone", "ask = 'Tone?'\noptions = ['dry', 'warm']"),
        ]
    })));
}

#[test]
fn a_loop_that_cannot_work_is_refused_before_anything_runs() {
    let bounded = "until = '${b.output}'\nmax_rounds = 2";
    let cases = [
        "until = '${b.output}'".to_owned(),
        "max_rounds = 2".to_owned(),
        bounded.replace('2', "0"),
        bounded.replace('2', "1001"),
        bounded.replace("b.", "z."),
        bounded.replace("b.", "a."),
        format!("{bounded}\nin_a_row = 3"),
        format!("{bounded}\nrepeat_from = 'z'"),
        format!("{bounded}\nrepeat_from = 'other'"),
        format!("{bounded}\nturns = ['${{b.output}}']"),
        "repeat_from = 'a'".to_owned(),
        "turns = ['${b.round}']".to_owned(),
        format!("{bounded}\n{}", step("c", "needs = ['b']\nturns = ['${b.previous}']")),
        format!(
            "{bounded}\n{}",
            step("c", &format!("needs = ['b']\nrepeat_from = 'a'\n{bounded}"))
        ),
    ];
    insta::assert_snapshot!(refusals(cases.map(|keys| {
        vec![step("b", &format!("needs = ['a']\n{keys}")), step("a", ""), step("other", "")]
    })));
}

#[test]
fn a_question_that_cannot_work_is_refused_before_anything_runs() {
    let cases = [
        "",
        "ask = 'A?'\nagent = 'step.toml'",
        "ask = 'A?'\napprove = 'B?'",
        "ask = 'A?'\nparams.job = 'x'",
        "ask = 'A?'\nmodel = 'chat:m'",
        "approve = 'A?'\nturns = ['x']",
        "approve = 'A?'\nfiles.x = 'x'",
        "approve = 'A?'\noptions = ['x']",
        "ask = ' '",
        "ask = '${z.output}'",
        "ask = 'A?'\noptions = ['x']\nfields = [{ name = 'f' }]",
        "ask = 'A?'\nfields = [{ name = 'f' }, { name = 'f' }]",
    ];
    let cases = cases.map(|keys| vec![person("q", keys), step("a", "")]);
    let alone = vec![person("q", "ask = 'A?'")];
    insta::assert_snapshot!(refusals(cases.into_iter().chain([alone])));
}
