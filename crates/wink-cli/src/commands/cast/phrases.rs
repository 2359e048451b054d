//! The fixed words of a cast's proposal, in each language that has them.

/// In the order of the rows of [`TABLE`].
#[derive(Clone, Copy)]
pub(super) enum Phrase {
    Scope,
    Playbooks,
    DoneWhen,
    Forbidden,
    Protected,
    Preserved,
    Risks,
    FirstStep,
    Setup,
    Checks,
    Alternative,
    Nothing,
    ReadFirst,
    Trial,
    NoSave,
    Approve,
    Adjust,
    Cancel,
    HowToAdjust,
    Unfinished,
    Resume,
    Anew,
}

/// A column for each language, under its code and its names. The first serves for any other.
const TABLE: &str = include_str!("phrases.tsv");

fn cell(row: usize, column: usize) -> Option<&'static str> {
    TABLE.lines().nth(row)?.split('\t').nth(column)
}

/// The user's language, as they name it.
pub(super) struct Language {
    pub(super) name: String,
    column: Option<usize>,
}

impl Language {
    /// `name` may be a locale, such as `ko_KR.UTF-8`.
    pub(super) fn new(name: &str) -> Self {
        let code = name.trim().split(['-', '_', '.']).next().unwrap_or_default().to_lowercase();
        let mut headers = (0..).map_while(|column| cell(0, column));
        let column = headers.position(|names| names.split(' ').any(|known| known == code));
        let in_english = column.and_then(|column| cell(0, column)?.split(' ').nth(1));
        Self { name: in_english.unwrap_or(name.trim()).to_owned(), column }
    }

    pub(super) fn is_english(&self) -> bool {
        self.column == Some(0)
    }

    pub(super) fn say(&self, phrase: Phrase) -> &'static str {
        cell(phrase as usize + 1, self.column.unwrap_or(0)).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_language_has_every_phrase() {
        assert_eq!(TABLE.lines().count(), Phrase::Anew as usize + 2);
        assert!(TABLE.lines().all(|row| row.split('\t').filter(|it| !it.is_empty()).count() == 6));
    }
}
