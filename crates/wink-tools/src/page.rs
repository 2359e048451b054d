//! Output of a bounded size.

/// The most that a tool shows at once, apart from its notes.
pub(crate) const PAGE_BYTES: usize = 32 << 10;

/// The most entries or hits that a tool shows at once.
pub(crate) const PAGE_ITEMS: usize = 1000;

/// Lines, up to a count and a size.
pub(crate) struct Page {
    text: String,
    lines: usize,
    max_lines: usize,
}

impl Page {
    pub(crate) fn new(max_lines: usize) -> Self {
        Self { text: String::new(), lines: 0, max_lines }
    }

    /// As many of `lines` as fit, from the first.
    pub(crate) fn of(lines: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut page = Self::new(PAGE_ITEMS);
        lines.into_iter().all(|line| page.push(line.as_ref()));
        page
    }

    /// Adds `line` if it fits, and says whether it did.
    pub(crate) fn push(&mut self, line: &str) -> bool {
        let fits = self.lines < self.max_lines && self.text.len() + line.len() < PAGE_BYTES;
        if fits {
            self.text.extend([line, "\n"]);
            self.lines += 1;
        }
        fits
    }

    pub(crate) fn lines(&self) -> usize {
        self.lines
    }

    /// Adds a remark of the tool's own, in brackets so that it is not taken for content.
    pub(crate) fn note(&mut self, note: &str) {
        self.text.extend(["[", note, "]\n"]);
    }

    pub(crate) fn finish(mut self) -> String {
        self.text.pop();
        self.text
    }
}
