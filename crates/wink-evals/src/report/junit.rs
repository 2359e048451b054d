//! A report for a CI server.

use std::fmt::{self, Display, Formatter, Write};
use std::time::Duration;

use super::{ExperimentResult, Report};

impl Report {
    /// The report as `JUnit` XML: a suite for each experiment, and a case for each run.
    pub fn to_junit(&self) -> String {
        Junit(self).to_string()
    }
}

struct Junit<'a>(&'a Report);

impl Display for Junit<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Report { agent, experiments, repeats, .. } = self.0;
        writeln!(f, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        writeln!(f, r#"<testsuites name="{}" {}>"#, Xml(agent), counts(experiments))?;
        for experiment in experiments {
            let name = Xml(&experiment.name);
            let counts = counts(std::slice::from_ref(experiment));
            writeln!(f, r#"  <testsuite name="{name}" {counts}>"#)?;
            for sample in &experiment.samples {
                let time = Duration::from_millis(sample.latency_ms.unwrap_or(0)).as_secs_f64();
                let case = Xml(&sample.label(*repeats));
                write!(f, r#"    <testcase classname="{name}" name="{case}" time="{time:.3}""#)?;
                let (element, why) = match &sample.error {
                    Some(error) => ("error", Xml(error)),
                    None if sample.passed => {
                        writeln!(f, "/>")?;
                        continue;
                    }
                    None => ("failure", Xml(&sample.reason)),
                };
                let run = &sample.run;
                writeln!(f, r#"><{element} message="{why}">run {run}</{element}></testcase>"#)?;
            }
            writeln!(f, "  </testsuite>")?;
        }
        writeln!(f, "</testsuites>")
    }
}

fn counts(experiments: &[ExperimentResult]) -> String {
    let sum = |count: fn(&ExperimentResult) -> usize| experiments.iter().map(count).sum::<usize>();
    let tests = sum(|e| e.total);
    let errors = sum(|e| e.errors);
    let failures = tests.saturating_sub(errors + sum(|e| e.passed));
    format!(r#"tests="{tests}" failures="{failures}" errors="{errors}""#)
}

struct Xml<'a>(&'a str);

impl Display for Xml<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '<' | '>' | '&' | '"' | '\n' | '\r' | '\t' => write!(f, "&#{};", u32::from(c)),
            // XML has no way to write these.
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => f.write_char(char::REPLACEMENT_CHARACTER),
            _ => f.write_char(c),
        })
    }
}
