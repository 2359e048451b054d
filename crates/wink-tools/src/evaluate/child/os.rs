//! What `open`, `pathlib`, `os` and the two helpers do, in terms of requests to the parent.

use std::collections::BTreeMap;
use std::mem;

use monty_types::{ExcType, MkdirCallArgs, MontyException, MontyFileHandle, MontyObject};
use monty_types::{OpenCallArgs, OsFunctionCall, dir_stat, file_stat};
use serde::de::DeserializeOwned;

use super::Parent;
use crate::evaluate::wire::{Form, Operation, Stat};

pub(super) const HELPERS: [&str; 2] = ["read_text", "write_text"];
const BUFFER_BYTES: usize = 64 << 10;

pub(super) type Outcome<T> = Result<T, MontyException>;

pub(super) struct Os {
    parent: Parent,
    /// Writes to open files are gathered, as in Python, since each request waits for its reply.
    buffers: BTreeMap<(String, Form), Vec<u8>>,
}

impl Os {
    pub(super) fn new(parent: Parent) -> Self {
        Self { parent, buffers: BTreeMap::new() }
    }

    pub(super) fn flush(&mut self) -> Outcome<()> {
        for ((path, form), bytes) in mem::take(&mut self.buffers) {
            self.parent.ask(Operation::Append(form), &path, &bytes)?;
        }
        Ok(())
    }

    pub(super) fn helper(
        &mut self,
        name: &str,
        positional: &[MontyObject],
        keywords: &[(MontyObject, MontyObject)],
    ) -> Outcome<MontyObject> {
        use MontyObject::{Path, String as Text};
        self.flush()?;
        let named = ["path", "text"].into_iter().skip(positional.len()).map_while(|wanted| {
            keywords.iter().find(|(key, _)| key.to_string() == wanted).map(|(_, value)| value)
        });
        let arguments: Vec<_> = positional.iter().chain(named).collect();
        let all_used = arguments.len() == positional.len() + keywords.len();
        match (name, &arguments[..]) {
            ("read_text", [Text(path) | Path(path)]) if all_used => self.read_text(path),
            ("write_text", [Text(path) | Path(path), Text(text)]) if all_used => {
                self.write_text(path, text).map(|_| MontyObject::None)
            }
            _ => raise(ExcType::TypeError, "use read_text(path: str), write_text(path, text: str)"),
        }
    }

    pub(super) fn call(&mut self, call: OsFunctionCall) -> Outcome<MontyObject> {
        use MontyObject::{Bool, Bytes, List, Path};
        use OsFunctionCall as Call;
        if !matches!(call, Call::AppendText(_) | Call::AppendBytes(_)) {
            self.flush()?;
        }
        Ok(match call {
            Call::Exists(path) => Bool(self.stat(&path).is_ok()),
            Call::IsFile(path) => Bool(self.stat(&path).is_ok_and(|it| !it.is_folder)),
            Call::IsDir(path) => Bool(self.stat(&path).is_ok_and(|it| it.is_folder)),
            Call::IsSymlink(path) => Bool(self.query(Operation::IsLink, &path).unwrap_or(false)),
            Call::Stat(path) => match self.stat(&path)? {
                Stat { is_folder: true, .. } => dir_stat(0o755, 0.0),
                Stat { is_executable, size, .. } => {
                    file_stat(if is_executable { 0o755 } else { 0o644 }, size.cast_signed(), 0.0)
                }
            },
            Call::Iterdir(path) => {
                let names: Vec<String> = self.query(Operation::List, &path)?;
                let folder =
                    if matches!(&*path, "" | ".") { String::new() } else { slashed(&path) };
                List(names.iter().map(|name| Path(format!("{folder}{name}"))).collect())
            }
            Call::Absolute(path) => absolute(&path),
            Call::Resolve(path) => absolute(self.stat(&path).as_ref().map_or(&path, |it| &it.path)),
            Call::ReadText(path) => self.read_text(&path)?,
            Call::ReadBytes(path) => {
                Bytes(self.parent.ask(Operation::Read(Form::Bytes), &path, &[])?)
            }
            Call::WriteText(it) => self.write_text(&it.path, &it.data)?,
            Call::AppendText(it) => {
                self.append(&it.path, Form::Text, it.data.as_bytes())?;
                count(it.data.chars().count())
            }
            Call::WriteBytes(it) => {
                self.parent.ask(Operation::Write(Form::Bytes), &it.path, &it.data)?;
                count(it.data.len())
            }
            Call::AppendBytes(it) => {
                self.append(&it.path, Form::Bytes, &it.data)?;
                count(it.data.len())
            }
            Call::Open(arguments) => self.open(arguments)?,
            // A folder exists while it holds a file, so there is none to make or to remove.
            Call::Mkdir(MkdirCallArgs { path, exist_ok, .. }) => match self.stat(&path) {
                Ok(it) if !(it.is_folder && exist_ok) => {
                    raise(ExcType::FileExistsError, format!("`{}` exists.", &*path))?
                }
                _ => MontyObject::None,
            },
            Call::Rmdir(path) => match self.query::<Vec<String>>(Operation::List, &path) {
                Ok(names) if !names.is_empty() => {
                    raise(ExcType::OSError, format!("`{}` is not empty.", &*path))?
                }
                Err(error) if error.exc_type() != ExcType::FileNotFoundError => return Err(error),
                _ => MontyObject::None,
            },
            Call::Unlink(path) => {
                self.parent.ask(Operation::Remove, &path, &[])?;
                MontyObject::None
            }
            Call::Rename(it) => {
                self.parent.ask(Operation::RenameTo(it.dst.into_string()), &it.src, &[])?;
                MontyObject::None
            }
            Call::Getenv(it) => it.default,
            Call::GetEnviron => MontyObject::dict(Vec::new()),
            // A replay must get the same result.
            Call::DateToday | Call::DateTimeNow(_) => {
                raise(ExcType::RuntimeError, "there is no clock here. Write the date out.")?
            }
        })
    }

    /// The first goes at once, so that a refusal is raised where it belongs.
    fn append(&mut self, path: &str, form: Form, bytes: &[u8]) -> Outcome<()> {
        let key = (path.to_owned(), form);
        match self.buffers.get_mut(&key) {
            Some(buffer) if buffer.len() + bytes.len() <= BUFFER_BYTES => buffer.extend(bytes),
            buffer => {
                let held = buffer.map(mem::take).unwrap_or_default();
                self.parent.ask(Operation::Append(form), path, &[&held, bytes].concat())?;
                self.buffers.entry(key).or_default();
            }
        }
        Ok(())
    }

    fn open(&self, OpenCallArgs { path, mode }: OpenCallArgs) -> Outcome<MontyObject> {
        if mode.create() {
            let operation = if mode.truncate() { Operation::Write } else { Operation::Append };
            let form = if mode.is_binary() { Form::Bytes } else { Form::Text };
            self.parent.ask(operation(form), &path, &[])?;
        } else if self.stat(&path)?.is_folder {
            return raise(ExcType::IsADirectoryError, format!("`{}` is a folder.", &*path));
        }
        Ok(MontyObject::FileHandle(MontyFileHandle { path: path.into_string(), mode, position: 0 }))
    }

    fn read_text(&self, path: &str) -> Outcome<MontyObject> {
        let bytes = self.parent.ask(Operation::Read(Form::Text), path, &[])?;
        String::from_utf8(bytes).map(MontyObject::String).or_else(|_| {
            let why = format!("`{path}` is not UTF-8 text. Read it with Path.read_bytes.");
            raise(ExcType::UnicodeDecodeError, why)
        })
    }

    fn write_text(&self, path: &str, text: &str) -> Outcome<MontyObject> {
        self.parent.ask(Operation::Write(Form::Text), path, text.as_bytes())?;
        Ok(count(text.chars().count()))
    }

    fn stat(&self, path: &str) -> Outcome<Stat> {
        self.query(Operation::Stat, path)
    }

    fn query<T: DeserializeOwned>(&self, operation: Operation, path: &str) -> Outcome<T> {
        let answer = self.parent.ask(operation, path, &[])?;
        serde_json::from_slice(&answer).map_err(MontyException::runtime_error)
    }
}

fn raise<T>(class: ExcType, message: impl Into<String>) -> Outcome<T> {
    Err(MontyException::new(class, Some(message.into())))
}

fn count(count: usize) -> MontyObject {
    MontyObject::Int((count as u64).cast_signed())
}

fn slashed(folder: &str) -> String {
    format!("{}/", folder.trim_end_matches('/'))
}

/// The workspace's root is `/`, and also the current folder.
fn absolute(path: &str) -> MontyObject {
    MontyObject::Path(format!("/{}", path.trim_start_matches('/')))
}
