//! What a line typed into a chat means.

pub(super) const HELP: &str = "\
/tools NAME...    allow only these tools, or `none`, for the next message; alone, allow and list all
/remove NAME...   take these tools from the agent, from the next message on
/restore NAME...  give them back
/compact          summarise the conversation now
/resume           go on with a turn that stopped or waits
/exit             leave, as Ctrl-D does
Ctrl-C cancels a turn. A line typed while the agent works reaches it at its next step.
To start a message with `/`, double it.";

#[derive(Debug, PartialEq)]
pub(super) enum Line {
    Message(String),
    Tools(Vec<String>),
    Remove(Vec<String>),
    Restore(Vec<String>),
    Compact,
    Resume,
    Help,
    Exit,
    /// A signal ends the chat.
    Stop,
    Unknown(String),
}

impl Line {
    /// `None` if it is blank.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut words =
            text.split(|c: char| c.is_whitespace() || c == ',').filter(|w| !w.is_empty());
        let is_command = |word: &str| word.len() > 1 && word[1..].chars().all(char::is_alphabetic);
        Some(match words.next().filter(|_| text.starts_with('/')) {
            _ if text.trim().is_empty() => return None,
            Some("/tools") => Self::Tools(words.map(str::to_owned).collect()),
            Some("/remove") => Self::Remove(words.map(str::to_owned).collect()),
            Some("/restore") => Self::Restore(words.map(str::to_owned).collect()),
            Some("/compact") => Self::Compact,
            Some("/resume") => Self::Resume,
            Some("/help") => Self::Help,
            Some("/exit" | "/quit") => Self::Exit,
            Some(word) if word.starts_with("//") => Self::Message(text[1..].to_owned()),
            Some(word) if is_command(word) => Self::Unknown(word.to_owned()),
            _ => Self::Message(text.to_owned()),
        })
    }
}
