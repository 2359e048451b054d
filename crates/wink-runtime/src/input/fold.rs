//! What has been asked and decided, as a fold of the journal.

use std::collections::BTreeMap;

use rpds::RedBlackTreeMapSync;
use serde_json::Value;

use super::{Decision, Pending, PendingKind};
use crate::ErrorKind;
use crate::journal::{Edit, Entry, InputGiven, RunEnded};

#[derive(Clone, Debug, Default)]
pub(crate) struct Inputs {
    /// About calls that have no result yet, so that no decision can serve twice.
    asked: Vec<Asked>,
    /// What has been decided for children and flows, by the request's id. It only grows, so it is
    /// kept apart from the list that every record goes through.
    relayed: RedBlackTreeMapSync<String, Asked>,
    /// How many requests there have been.
    count: usize,
    /// What was asked before a cancellation or a fork, and so has to be asked again.
    lapsed: Vec<Asked>,
    /// The tools that are allowed for the run.
    granted: Vec<String>,
    /// Those that are denied for the run, each with the reason. A fork keeps these.
    denied: BTreeMap<String, String>,
}

#[derive(Clone, Debug)]
struct Asked {
    /// How many requests came before it.
    number: usize,
    /// `None` if it is a child's or a flow's, whose decision is kept until that comes for it.
    index: Option<usize>,
    request: Pending,
    decision: Option<Decision>,
}

impl Inputs {
    /// Gives whether what is undecided may have changed.
    pub(crate) fn apply(&mut self, entry: &Entry) -> bool {
        let had_any = !self.asked.is_empty();
        match entry {
            Entry::InputRequested(requested) => {
                let index = requested.index;
                let request = requested.request.clone();
                self.lapsed.retain(|old| (old.index, old.request.kind) != (index, request.kind));
                self.asked.push(Asked { number: self.count, index, request, decision: None });
                self.count += 1;
                return true;
            }
            Entry::InputGiven(given) => {
                self.settle(given);
                let is_relayed = |it: &mut Asked| it.index.is_none() && it.decision.is_some();
                for asked in self.asked.extract_if(.., is_relayed) {
                    if !self.relayed.contains_key(&asked.request.id) {
                        self.relayed.insert_mut(asked.request.id.clone(), asked);
                    }
                }
            }
            Entry::ToolFinished(finished) => {
                let stays = |asked: &Asked| !finished.fatal && asked.index != Some(finished.index);
                self.asked.retain(stays);
                self.lapsed.retain(stays);
                if finished.fatal {
                    self.relayed = RedBlackTreeMapSync::default();
                }
            }
            Entry::RunEnded(RunEnded { error: Some(error), .. })
                if error.kind == ErrorKind::Cancelled =>
            {
                self.lapsed.extend(self.asked.extract_if(.., |asked| asked.decision.is_none()));
            }
            // Whoever still wants to know will ask again.
            Entry::RunResumed(_) => self.asked.retain(|asked| asked.index.is_some()),
            // Permission was given to the parent.
            Entry::RunForked(_) => {
                self.lapsed.append(&mut self.asked);
                self.relayed = RedBlackTreeMapSync::default();
                self.granted.clear();
            }
            _ => {}
        }
        had_any
    }

    fn settle(&mut self, InputGiven { id, decision, .. }: &InputGiven) {
        let mut open: Vec<_> = self.asked.iter_mut().filter(|a| a.decision.is_none()).collect();
        let Some(at) = open.iter().position(|asked| asked.request.id == *id) else { return };
        let settled = open.swap_remove(at);
        settled.decision = Some(decision.clone());
        let Pending { tool, step, .. } = &settled.request;
        let for_others = match decision {
            // A flow's request is no call, whatever its name.
            Decision::AllowTool if *step == 0 => return,
            Decision::AllowTool => {
                self.granted.push(tool.clone());
                open.retain(|asked| asked.request.kind == PendingKind::Approval);
                Decision::Allow
            }
            Decision::DenyTool(reason) => {
                self.denied.insert(tool.clone(), reason.clone());
                Decision::Deny(reason.clone())
            }
            _ => return,
        };
        for asked in open.into_iter().filter(|asked| asked.request.calls(tool)) {
            asked.decision = Some(for_others.clone());
        }
    }

    pub(crate) fn denied_tools(&self) -> &BTreeMap<String, String> {
        &self.denied
    }

    pub(crate) fn undecided(&self) -> impl Iterator<Item = &Pending> {
        self.asked.iter().filter(|asked| asked.decision.is_none()).map(|asked| &asked.request)
    }

    pub(crate) fn decided(&self) -> impl Iterator<Item = (&Pending, &Decision)> {
        let mut all: Vec<_> = self.asked.iter().chain(self.relayed.values()).collect();
        all.sort_by_key(|asked| asked.number);
        all.into_iter().filter_map(|asked| Some((&asked.request, asked.decision.as_ref()?)))
    }

    /// What has been asked about the call at `index`, and not decided.
    pub(crate) fn open(&self, index: usize) -> Option<&Pending> {
        let open =
            self.asked.iter().find(|asked| asked.index == Some(index) && asked.decision.is_none());
        open.map(|asked| &asked.request)
    }

    /// What has to be asked again about the call at `index`.
    pub(crate) fn lapsed(&self, index: usize) -> Option<&Pending> {
        self.lapsed.iter().find(|asked| asked.index == Some(index)).map(|asked| &asked.request)
    }

    /// The latest decision about the call at `index` of which `pick` makes something.
    fn find<'a, T>(&'a self, index: usize, pick: impl Fn(&'a Decision) -> Option<T>) -> Option<T> {
        let about = self.asked.iter().rev().filter(|asked| asked.index == Some(index));
        about.filter_map(|asked| asked.decision.as_ref()).find_map(pick)
    }

    pub(crate) fn denial(&self, index: usize) -> Option<&str> {
        self.find(index, Decision::denial)
    }

    /// The arguments that a person wrote for the call at `index` or was shown, if one was asked.
    pub(crate) fn edit(&self, index: usize) -> Option<Edit> {
        let written = self.find(index, |decision| match decision {
            Decision::AllowWith(arguments) => Some(arguments),
            _ => None,
        });
        let shown = &self.asked.iter().find(|asked| asked.index == Some(index))?.request;
        let rewritten = shown.rewritten_from.as_ref().map(|_| &shown.arguments);
        let is_rewritten = written.is_none() && rewritten.is_some();
        Some(Edit { arguments: written.or(rewritten).map(Value::to_string), is_rewritten })
    }

    pub(crate) fn answer(&self, index: usize) -> Option<&Value> {
        self.find(index, |decision| match decision {
            Decision::Answer(answer) => Some(answer),
            _ => None,
        })
    }

    /// What has been decided about a child's or a flow's `request`.
    pub(crate) fn settled(&self, request: &Pending) -> Option<Decision> {
        let own = || self.asked.iter().find(|asked| asked.request.id == request.id);
        let asked = self.relayed.get(&request.id).or_else(own);
        let denial = self.denied.iter().find(|(tool, _)| request.calls(tool));
        let is_granted = request.kind == PendingKind::Approval
            && self.granted.iter().any(|tool| request.calls(tool));
        (asked.and_then(|asked| asked.decision.clone()))
            .or(denial.map(|(_, reason)| Decision::Deny(reason.clone())))
            .or(is_granted.then_some(Decision::Allow))
    }

    pub(crate) fn is_approved(&self, index: usize, tool: &str) -> bool {
        let allows =
            |d: &Decision| matches!(d, Decision::Allow | Decision::AllowWith(_)).then_some(());
        self.granted.iter().any(|granted| granted == tool) || self.find(index, allows).is_some()
    }
}
