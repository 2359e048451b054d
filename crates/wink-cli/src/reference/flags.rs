//! The page of commands and flags, from their definitions for clap.

use std::collections::BTreeMap;
use std::fmt::Write;

use clap::builder::PossibleValue;
use clap::{Arg, Command, CommandFactory};

use crate::args::{Cli, help};

const INTRODUCTION: &str = "\
# Commands and flags

This page lists every command with its flags. `--help` prints the same for one command:

```sh
wink cast --help
```

A flag that several commands take is described once, under [Shared flags](#shared-flags).
[Command line](cli.md) explains the JSON output and the exit codes.

## Global flags

";

/// The description of each flag that several commands take, by the flag's name.
type Shared = BTreeMap<String, String>;

pub(super) fn page() -> String {
    let mut program = Cli::command().disable_help_subcommand(true).disable_help_flag(true);
    program.build();
    let shared = shared_flags(&program);
    let mut page = INTRODUCTION.to_owned();
    page.extend(program.get_arguments().filter(|arg| arg.is_global_set()).map(describe));
    for (heading, commands) in help::groups(&program) {
        writeln!(page, "\n## {heading}").unwrap();
        for command in commands {
            write_command(&mut page, "wink", command, &shared);
        }
    }
    page.push_str("\n## Shared flags\n\n");
    page.extend(shared.into_values());
    page
}

fn write_command(page: &mut String, parent: &str, command: &Command, shared: &Shared) {
    let path = format!("{parent} {}", command.get_name());
    writeln!(page, "\n### `{path}`\n\n{}.", command.get_about().unwrap()).unwrap();
    let (common, own): (Vec<_>, Vec<_>) =
        arguments(command).partition(|arg| shared.get(&name(arg)) == Some(&describe(arg)));
    if !own.is_empty() {
        page.push('\n');
        page.extend(own.into_iter().map(describe));
    }
    if !common.is_empty() {
        let names: Vec<_> = common.into_iter().map(|arg| format!("`{}`", name(arg))).collect();
        writeln!(page, "\nShared: {}.", names.join(", ")).unwrap();
    }
    for subcommand in command.get_subcommands() {
        write_command(page, &path, subcommand, shared);
    }
}

/// Where one name has several descriptions, the commonest is the shared one.
fn shared_flags(program: &Command) -> Shared {
    let mut counts = BTreeMap::<_, usize>::new();
    let mut commands = vec![program];
    while let Some(command) = commands.pop() {
        commands.extend(command.get_subcommands());
        for arg in arguments(command) {
            *counts.entry((name(arg), describe(arg))).or_default() += 1;
        }
    }
    let mut repeated: Vec<_> = counts.into_iter().filter(|(_, count)| *count > 1).collect();
    repeated.sort_by_key(|(_, count)| *count);
    repeated.into_iter().map(|(flag, _)| flag).collect()
}

fn arguments(command: &Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|arg| !arg.is_global_set() && !arg.is_hide_set())
}

fn name(arg: &Arg) -> String {
    arg.get_long().map_or_else(|| arg.to_string(), |long| format!("--{long}"))
}

/// One item of a list.
fn describe(arg: &Arg) -> String {
    let short = arg.get_short().map(|short| format!("`-{short}`, ")).unwrap_or_default();
    let help = arg.get_help().unwrap_or_else(|| panic!("{arg} needs a doc comment"));
    let mut line = format!("- {short}`{arg}`: {help}");
    if arg.get_action().takes_values() {
        let values = arg.get_possible_values();
        if !values.is_empty() {
            let names: Vec<_> = values.iter().map(PossibleValue::get_name).collect();
            write!(line, " [values: {}]", names.join(", ")).unwrap();
        }
        for default in arg.get_default_values() {
            write!(line, " [default: {}]", default.display()).unwrap();
        }
    }
    if let Some(variable) = arg.get_env() {
        write!(line, " [env: {}]", variable.display()).unwrap();
    }
    line + "\n"
}

#[test]
fn the_help_lists_each_command_in_one_group() {
    let program = Cli::command();
    let mut grouped: Vec<_> =
        help::groups(&program).flat_map(|(_, commands)| commands).map(Command::get_name).collect();
    let mut all: Vec<_> = program.get_subcommands().map(Command::get_name).collect();
    grouped.sort_unstable();
    all.sort_unstable();
    assert_eq!(grouped, all);
}
