//! The top-level help, which lists the commands in groups. clap itself has only one list.

use std::fmt::Write;

use clap::Command;

/// Each heading, with the names of its commands. A build without some feature lacks a few of them.
const GROUPS: [(&str, &[&str]); 8] = [
    ("Get started", &["init", "doctor", "docs", "schema", "completions"]),
    ("Do a task and take its result", &["cast", "run", "chat", "diff", "prove", "apply"]),
    ("Continue or stop a run", &["resume", "approve", "deny", "answer", "cancel"]),
    ("Look at runs", &["runs", "show", "view", "spend", "evidence", "replay"]),
    ("Manage stored runs", &["fork", "compact", "export", "import", "delete", "prune"]),
    ("Write an agent", &["render", "verify", "overrides", "digest", "memory", "playbooks"]),
    ("Measure and improve an agent", &["eval", "optimize", "dataset"]),
    ("Run unattended", &["serve", "trigger", "token", "submit", "worker", "queue", "mcp"]),
];

/// Each heading, with those of its commands that `program` has.
pub(crate) fn groups(program: &Command) -> impl Iterator<Item = (&str, Vec<&Command>)> {
    GROUPS.iter().map(|(heading, names)| {
        (*heading, names.iter().filter_map(|name| program.find_subcommand(name)).collect())
    })
}

/// Makes the help of `program` list its commands by group.
pub(crate) fn with_grouped_commands(program: Command) -> Command {
    let (header, literal) = (program.get_styles().get_header(), program.get_styles().get_literal());
    let width = program.get_subcommands().map(|it| it.get_name().len()).max().unwrap_or_default();
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for (heading, commands) in groups(&program) {
        _ = writeln!(template, "\n{header}{heading}:{header:#}");
        for command in commands {
            let (name, about) = (command.get_name(), command.get_about().unwrap_or_default());
            _ = writeln!(template, "  {literal}{name:width$}{literal:#}  {about}");
        }
    }
    _ = write!(template, "\n{header}Options:{header:#}\n{{options}}{{after-help}}");
    program.help_template(template)
}
