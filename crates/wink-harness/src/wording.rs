//! Everything that this crate says to a model.

pub(crate) const RECORD: &str = "This conversation began earlier. Here is its record, with one \
    JSON object on each line. Every call in it has been made already, and its files are as those \
    calls left them.";
pub(crate) const GO_ON: &str = "Go on from there. Do not redo what is done.";
pub(crate) const CLEARED: &str = "[The rest is left out, to save space.]";
pub(crate) const REPEATED: &str = "Note: you made this very call before the run was interrupted, so \
    it was not run again. That call's result follows. To really run it again, call it once more.\n";
pub(crate) const FROM_USER: &str = "A message from the user follows.";
pub(crate) const NOT_ASKED: &str = "This call did not run, as the vendor's program did not ask for \
    exactly this. If it is still needed, make it again.";
pub(crate) const UNFINISHED: &str = "The program went on before this call had ended.";
pub(crate) const NOT_OFFERED: &str =
    "This is not available here. Use the tools that you were given.";

pub(crate) fn prefix(prefix: &str) -> String {
    format!("The tools that are named here have the prefix `{prefix}` in your list of tools.")
}

pub(crate) fn format(schema: &serde_json::Value) -> String {
    format!("Answer only with JSON that matches this schema:\n{schema}")
}

pub(crate) fn approved(call: &str) -> String {
    format!(
        "Your last call had to wait for approval, and has not run. It is now approved, so make it \
         again with your own tool, with exactly the same input: {call}"
    )
}

pub(crate) fn refused(tool: &str, why: &str) -> String {
    format!("Your call of `{tool}` did not run. {why}\nGo on with the task.")
}

pub(crate) fn undone(tool: &str, why: &str) -> String {
    format!("Whatever your call of `{tool}` changed in the files has been undone. {why}")
}

pub(crate) fn outside(path: &str) -> String {
    format!("`{path}` is outside the working folder. Use only files within it.")
}

pub(crate) const NO_DOCUMENTS: &str = "[A PDF is left out here, as this program cannot take one.]";
