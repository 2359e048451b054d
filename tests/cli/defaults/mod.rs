//! What holds with default settings and nobody watching.

mod effects;
mod privacy;
mod storage;
mod success;

use serde_json::{Value, json};

use crate::project::{AGENT, Project};

const WORKSPACE: [&str; 2] = ["--workspace", "work"];

fn write(path: &str, content: &str) -> (&'static str, Value) {
    ("write_file", json!({"file_path": path, "content": content}))
}

/// A project with the folder `work`.
fn project(rest: &str) -> Project {
    let project = Project::with_agent(rest);
    project.write("work/a.txt", "old\n");
    project
}

/// A flow whose stages, in order, are all the agent of `step.toml`.
fn flow(stages: usize, step: &str) -> Project {
    let project = project("");
    let stage = |n: usize| {
        let needs = if n > 0 { format!("needs = [\"s{}\"]\n", n - 1) } else { String::new() };
        format!("[[stages]]\nname = \"s{n}\"\nagent = \"step.toml\"\n{needs}")
    };
    project.write("agent.toml", (0..stages).map(stage).collect::<String>());
    project.write("step.toml", format!("{AGENT}{step}"));
    project
}
