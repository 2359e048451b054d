//! Rendering 200 sections, against the Python original. `cargo xtask bench render` installs it.

use std::error::Error;
use std::hint::black_box;
use std::process::Command;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::json;
use wink_agents::prompt::{Prompt, Section};

type Outcome<T> = Result<T, Box<dyn Error>>;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const ROUNDS: usize = 5;
const RENDERS: usize = 101;
/// Ten trees of 1 + 1 + 3 + 15 sections.
const BRANCHING: [usize; 4] = [10, 1, 3, 5];

/// A section as both sides are given it.
#[derive(Serialize)]
struct Node {
    key: String,
    title: String,
    template: String,
    children: Vec<Node>,
}

/// What `render.py` prints.
#[derive(Deserialize)]
struct Measured {
    text: String,
    seconds: Vec<f64>,
}

fn nodes(branching: &[usize]) -> Vec<Node> {
    let Some((&count, below)) = branching.split_first() else { return Vec::new() };
    let node = |n| Node {
        key: format!("part{n}"),
        title: format!("Part {n}"),
        template: format!(
            "
            Review part {n} of ${{repository}}, looking for $focus.

            - Report at most ${{limit}} findings, each with its file and line.
            - Spend no more than $$2, and say what you left out.
            "
        ),
        children: nodes(below),
    };
    (0..count).map(node).collect()
}

fn section(node: &Node) -> Section {
    let own = Section::new(&node.key, &node.title, &node.template);
    node.children.iter().map(section).fold(own, Section::child)
}

fn python(job: &std::path::Path) -> Outcome<Measured> {
    let output = Command::new(format!("{ROOT}/.local/render/venv/bin/python"))
        .arg(format!("{ROOT}/xtask/bench/render.py"))
        .arg(job)
        .output()
        .map_err(|error| format!("no Python original ({error}): run `cargo xtask bench render`"))?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn main() -> Outcome<()> {
    let tree = nodes(&BRANCHING);
    let params = json!({"repository": "harbor", "focus": "races", "limit": 5});
    let builder =
        Prompt::builder("bench", "render").param("repository").param("focus").param("limit");
    let prompt = tree.iter().fold(builder, |prompt, node| prompt.section(section(node))).build()?;
    let job = tempfile::NamedTempFile::new()?;
    serde_json::to_writer(&job, &json!({"sections": tree, "params": params, "renders": RENDERS}))?;

    // Both sides time binding the params and rendering a prompt that is already built. They take
    // turns, so that drift hits both alike.
    let text = prompt.render(&params)?.text().to_owned();
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let measured = python(job.path())?;
        if measured.text != text {
            let lines = text.lines().zip(measured.text.lines()).find(|(a, b)| a != b);
            return Err(format!("the texts differ, first at {lines:?}").into());
        }
        theirs.extend(measured.seconds);
        for _ in 0..RENDERS {
            let start = Instant::now();
            black_box(prompt.render(black_box(&params))?.text());
            ours.push(start.elapsed().as_secs_f64());
        }
    }
    let [ours, theirs] = [ours, theirs].map(|mut seconds| {
        seconds.sort_by(f64::total_cmp);
        seconds[seconds.len() / 2] * 1e6
    });
    let sections = text.lines().filter(|line| line.starts_with('#')).count();
    println!("| Sections | wink | Python | Ratio | Target |\n|---|---|---|---|---|");
    println!("| {sections} | {ours:.0} µs | {theirs:.0} µs | {:.3} | under 0.1 |", ours / theirs);
    Ok(())
}
