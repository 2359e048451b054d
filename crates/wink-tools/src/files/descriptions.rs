//! What a model is told of each file tool.

use serde_json::{Value, json};

/// A tool's name, its description, and what a small model gets instead.
///
/// Stored runs and overrides hold a hash of the brief form, so that must never change.
pub(super) struct Description {
    pub(super) name: &'static str,
    pub(super) full: &'static str,
    pub(super) brief: &'static str,
    /// The brief form's arguments, each with its type. Those that are required come first.
    arguments: &'static [(&'static str, &'static str)],
    required: usize,
}

pub(super) const LS: Description = Description {
    name: "ls",
    full: "List a folder, by default the workspace's root, less what git ignores.",
    brief: "List a folder.",
    arguments: &[("path", "string")],
    required: 0,
};

pub(super) const READ_FILE: Description = Description {
    name: "read_file",
    full: "Read an image, a PDF, or up to 2,000 lines or 32 KiB of text. Each line comes after its number \
        and a tab, which are not in the file. A path starts at the workspace's root, or is absolute. Read \
        several files in one reply.",
    brief: "Read a text file.",
    arguments: &[("file_path", "string"), ("offset", "integer"), ("limit", "integer")],
    required: 1,
};

pub(super) const GLOB: Description = Description {
    name: "glob",
    full: "Find files whose name or path matches a glob, such as `src/**/*.{js,ts}`, less what git \
        ignores. A leading `!` negates it.",
    brief: "Find files by name, like *.py.",
    arguments: &[("pattern", "string"), ("path", "string")],
    required: 1,
};

pub(super) const GREP: Description = Description {
    name: "grep",
    full: "Search text files, less what git ignores, for lines that match a regular expression. It has no \
        look-around. Escape symbols to find them as they are.",
    brief: "Search files for a regex.",
    arguments: &[("pattern", "string"), ("path", "string"), ("glob", "string")],
    required: 1,
};

pub(super) const WRITE_FILE: Description = Description {
    name: "write_file",
    full: "Create a file, with any folders that it needs, or replace one whole. To replace a file you must \
        have read all of it since it last changed. For a small change, use edit_file.",
    brief: "Create or replace a file.",
    arguments: &[("file_path", "string"), ("content", "string")],
    required: 2,
};

pub(super) const EDIT_FILE: Description = Description {
    name: "edit_file",
    full: "Replace exact text in a file that you have read since it last changed. `old_string` must match \
        character for character, without line numbers, and only once unless `replace_all` is set. For \
        several changes to one file, give `edits` instead: they are made in order, and all or none. Line \
        endings are kept as the file has them.",
    brief: "Replace exact text in a file.",
    arguments: &[
        ("file_path", "string"),
        ("old_string", "string"),
        ("new_string", "string"),
        ("replace_all", "boolean"),
    ],
    required: 3,
};

pub(super) const RM: Description = Description {
    name: "rm",
    full: "Delete a file, or a folder with all that is in it.",
    brief: "Delete a file or folder.",
    arguments: &[("path", "string")],
    required: 1,
};

impl Description {
    pub(super) fn brief_schema(&self) -> Value {
        let properties = self.arguments.iter().map(|(name, kind)| match *name {
            "offset" => (*name, json!({"type": kind, "description": "Lines to skip."})),
            _ => (*name, json!({"type": kind})),
        });
        let mut schema = json!({"type": "object", "properties": properties.collect::<Value>()});
        if self.required > 0 {
            schema["required"] = self.arguments.iter().take(self.required).map(|it| it.0).collect();
        }
        schema["additionalProperties"] = false.into();
        schema
    }
}
