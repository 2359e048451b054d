//! An optimization for a terminal.

use std::fmt::{self, Display, Formatter};

use wink_fs::diff_hunks;
use wink_internal::text::counted;

use super::{Batch, HeldOut, Optimization};
use crate::report::{chance, inert, line};

impl Optimization {
    /// One line on the candidate at the place `at`: its parent, its section and how it did.
    pub fn describe(&self, at: usize) -> String {
        let Some(candidate) = self.candidates.get(at) else { return String::new() };
        let mut parts = vec![match candidate.parent.zip(candidate.section) {
            Some((parent, section)) => {
                format!(
                    "#{at} from #{parent}, {}: {}",
                    self.section_name(section),
                    candidate.verdict
                )
            }
            None => format!("#{at}: {}", candidate.verdict),
        }];
        let batches = [("training", &candidate.training), ("validation", &candidate.validation)];
        for (name, batch) in batches {
            if let Some(Batch { runs, passed, parent_passed, .. }) = batch {
                let before = parent_passed.map(|it| format!("{it} -> ")).unwrap_or_default();
                parts.push(format!("{name} {before}{passed} of {}", runs.len()));
            }
        }
        parts.extend(candidate.fault.clone());
        line(&parts.join("; "))
    }
}

/// The alternate form, `{:#}`, lists every candidate, and not only the winner's ancestors.
impl Display for Optimization {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let [agent, dataset, scorer, model, reflector] =
            [&self.agent, &self.dataset, &self.scorer, &self.model, &self.reflect_model]
                .map(|it| line(it));
        writeln!(f, "{agent} on {dataset}, scored by {scorer}")?;
        writeln!(f, "run on {model}, with {reflector} reflecting, from seed {}", self.seed)?;
        let proposals = counted(self.candidates.len().saturating_sub(1), "proposal");
        write!(
            f,
            "{} of {} runs ({} reused), {proposals}",
            self.runs, self.max_runs, self.reused_runs
        )?;
        self.cost_usd.iter().try_for_each(|cost| write!(f, ", ${cost:.4}"))?;
        match self.ending {
            Some(ending) => writeln!(f, ": {ending}\n")?,
            None => writeln!(f, ": it has not finished\n")?,
        }

        let lineage =
            std::iter::successors(Some(self.winner), |at| self.candidates.get(*at)?.parent);
        let lineage: Vec<_> = lineage.take(self.candidates.len()).collect();
        for at in (0..self.candidates.len())
            .filter(|at| f.alternate() || lineage.contains(at))
            .collect::<Vec<_>>()
        {
            writeln!(f, "{}", self.describe(at))?;
        }
        for (at, (section, text)) in self.sections.iter().zip(self.texts(self.winner)).enumerate() {
            if section.original != text {
                writeln!(f, "\n#{} changes {}:", self.winner, line(&self.section_name(at)))?;
                let diff = diff_hunks(&format!("{}\n", section.original), &format!("{text}\n"));
                diff.lines().try_for_each(|it| writeln!(f, "  {}", inert(it)))?;
            }
        }

        let faults: Vec<_> = self.candidates.iter().filter_map(|it| it.fault.as_deref()).collect();
        if let Some(last) = faults.last() {
            writeln!(
                f,
                "\n{} of the replies could not be used. Of the last: {}",
                faults.len(),
                line(last)
            )?;
        }

        let HeldOut { ids, before, after, p_value, improved, regressed } = &self.held_out;
        let Some(((before, after), p)) = before.zip(*after).zip(*p_value) else {
            return writeln!(f, "\nheld out: not tested");
        };
        let doubt = if self.has_improved() && p >= 0.05 { ", which could be chance" } else { "" };
        let [before, after] = [before, after].map(|rate| rate * 100.0);
        writeln!(f, "\nheld out: {before:.1}% -> {after:.1}% of {} samples", ids.len())?;
        writeln!(
            f,
            "  {} improved, {} regressed, {}{doubt}",
            improved.len(),
            regressed.len(),
            chance(p)
        )
    }
}
