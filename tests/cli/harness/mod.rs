//! One conformance suite, on wink's own loop and on the vendors' real programs.
//!
//! The programs are the ones that `cargo xtask vendors` installs. Each has a cleared environment, a
//! fresh home, a dummy key and a scripted model on loopback. The tests run the short form;
//! `cargo xtask harnesses` runs every case, and writes the manual's table.

mod definitions;
mod examples;
mod faults;
mod isolation;
mod lab;
mod own_tools;
mod particular;
mod script;

use std::fmt::Write;
use std::panic::catch_unwind;

use self::lab::Loop;
use crate::project::repository_root;

/// What a case found, if it did not fail.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Verdict {
    Holds,
    /// The run was refused at its start, for want of this capability.
    Lacks(&'static str),
    /// The case is about a vendor's program.
    Moot,
}

/// Its row in the manual, whether it is in the short form, and the case.
type Case = (&'static str, bool, fn(Loop) -> Verdict);

const CASES: [Case; 26] = [
    ("Instructions, tools and token counts", true, definitions::tools),
    ("Transactions and policies", true, definitions::policies),
    ("Calls run in the model's order", true, definitions::order),
    ("Approvals", true, definitions::approvals),
    ("Completion checks and typed output", true, definitions::completion),
    ("Feedback, and sections that open", false, definitions::sections),
    ("Delegation", false, definitions::delegation),
    ("Conversations", false, definitions::conversation),
    ("Step limits and deadlines", false, definitions::limits),
    ("A model that calls only unknown tools is stopped", false, definitions::runaway),
    ("A reply that is cut off is not the answer", false, definitions::cut_off),
    ("Limits on tokens and cost", false, definitions::budgets),
    ("Resuming after `kill -9`", true, faults::killed),
    ("A bad key, a crash or a hang is reported", false, faults::trouble),
    ("No settings of the user's or the workspace's", false, isolation::settings),
    ("The user's login, on request", false, isolation::login),
    ("Its own file tools, staged and gated", true, own_tools::files),
    ("Policies on its own reads", false, own_tools::reads),
    ("Approval of its own tools", false, own_tools::approvals),
    ("Its own commands, unconfined", false, own_tools::unconfined),
    ("Its own commands, in its sandbox", false, own_tools::sandboxed),
    ("A list of hosts for those commands", false, own_tools::domains),
    ("Skills as its own", false, own_tools::skills),
    ("The reviewer example", false, examples::reviewer),
    ("The fixer example, on Cargo", false, examples::fixer_on_cargo),
    ("The fixer example, on Python", false, examples::fixer_on_python),
];

fn short_form(on: Loop) {
    if on.is_installed() {
        for (name, _, case) in CASES.iter().filter(|(_, is_short, _)| *is_short) {
            eprintln!("{name}");
            let expected = if on == Loop::Own { Verdict::Moot } else { Verdict::Holds };
            assert!([Verdict::Holds, expected].contains(&case(on)), "{name}");
        }
    }
}

#[test]
fn the_short_form_holds_on_our_own_loop() {
    short_form(Loop::Own);
}

#[test]
fn the_short_form_holds_on_claude_code() {
    short_form(Loop::Claude);
}

#[test]
fn the_short_form_holds_on_codex() {
    short_form(Loop::Codex);
}

#[test]
fn the_short_form_holds_on_opencode() {
    short_form(Loop::OpenCode);
}

#[test]
fn the_short_form_holds_on_copilot() {
    short_form(Loop::Copilot);
}

/// With `WINK_CONFORMANCE=all` it runs every case, and rewrites the table. With parts of rows'
/// names between `|`, and perhaps `@` and part of a loop's, it runs those cells and prints them.
#[test]
fn the_manuals_table_has_the_suites_rows() {
    const MARK: &str = "<!-- conformance -->\n";
    let path = repository_root().join("specs/harness.md");
    let manual = std::fs::read_to_string(&path).unwrap();
    let [before, mut table, after] = manual.split(MARK).collect::<Vec<_>>().try_into().unwrap();
    let measured = std::env::var("WINK_CONFORMANCE").map(|wanted| (measure(&wanted), wanted));
    if let Ok((measured, wanted)) = &measured {
        println!("{measured}");
        assert!(!measured.contains("FAILED"));
        if wanted != "all" {
            return;
        }
        table = measured;
        std::fs::write(path, [before, table, after].join(MARK)).unwrap();
    }
    let rows = table.lines().skip(2).map(|row| row.split('|').nth(1).unwrap().trim());
    assert_eq!(rows.collect::<Vec<_>>(), CASES.map(|(name, ..)| name));
}

fn measure(wanted: &str) -> String {
    let (rows, loops) = wanted.split_once('@').unwrap_or((wanted, ""));
    let titles = Loop::ALL.map(Loop::title).join(" | ");
    let mut table = format!("| | {titles} |\n|---{}|\n", "|:-:".repeat(Loop::ALL.len()));
    for (name, _, case) in CASES
        .iter()
        .filter(|(name, ..)| rows == "all" || rows.split('|').any(|row| name.contains(row)))
    {
        let cells = Loop::ALL.map(|on| {
            if !on.title().contains(loops) {
                return String::new();
            }
            assert!(on.is_installed(), "run `cargo xtask vendors`");
            eprintln!("==> {name}, on {}", on.title());
            match catch_unwind(|| case(on)) {
                Ok(Verdict::Holds) => "yes".to_owned(),
                Ok(Verdict::Lacks(capability)) => format!("no `{capability}`"),
                Ok(Verdict::Moot) => "–".to_owned(),
                Err(_) => "FAILED".to_owned(),
            }
        });
        writeln!(table, "| {name} | {} |", cells.join(" | ")).unwrap();
    }
    table
}
