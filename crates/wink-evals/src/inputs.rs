//! What a sample gives its run: params, a first message and files.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value, json};
use wink_fs::Workspace;
use wink_mailbox::Source;
use wink_prompt::ParamError;

use crate::answers::Answers;
use crate::dataset::fit;
use crate::{Sample, Variant, host_files};

/// The params that take a Harbor task's instruction, if the agent does not require just one.
const INSTRUCTION: [&str; 2] = ["instruction", "task"];

/// What one sample gives the runs of one variant.
#[derive(Debug)]
pub(crate) struct Inputs {
    pub(crate) params: Map<String, Value>,
    pub(crate) message: Option<String>,
    pub(crate) files: Arc<Files>,
}

/// A workspace, as far as it can be known before it is mounted.
#[derive(Debug, Default)]
pub(crate) struct Files {
    /// The paths in it that hold answers.
    pub(crate) hidden: Vec<PathBuf>,
    /// What stands for its contents in the id of a run.
    pub(crate) identity: Value,
    /// The same, apart from where the files lie.
    pub(crate) contents: Value,
}

/// Works out the inputs for one variant. It reads each distinct workspace once.
pub(crate) struct InputReader<'a> {
    variant: &'a Variant,
    answers: &'a Answers,
    shared: &'a Map<String, Value>,
    /// That of the params, in which only those are required that a sample alone can give.
    schema: Value,
    usual: Arc<Files>,
    known: HashMap<String, Arc<Files>>,
}

impl<'a> InputReader<'a> {
    /// `shared` has params for the samples that do not give them.
    pub(crate) fn new(
        variant: &'a Variant,
        answers: &'a Answers,
        shared: &'a Map<String, Value>,
    ) -> Result<Self, String> {
        let mut schema = variant.agent.prompt().param_schema();
        let is_given =
            |name: &str| shared.contains_key(name) || variant.experiment.flags.contains_key(name);
        if let Some(required) = schema["required"].as_array_mut() {
            required.retain(|name| !name.as_str().is_some_and(is_given));
        }
        let mut reader =
            Self { variant, answers, shared, schema, usual: Arc::default(), known: HashMap::new() };
        let usual = match variant.usual_source() {
            Some(source) => Some(reader.files_of(source, true)?),
            None => variant
                .workspace
                .as_deref()
                .map(|files| reader.described(files, false))
                .transpose()?,
        };
        reader.usual = Arc::new(usual.unwrap_or_default());
        Ok(reader)
    }

    /// The workspace of the samples that have none of their own.
    pub(crate) fn usual(&self) -> &Files {
        &self.usual
    }

    pub(crate) fn read(&mut self, sample: &Sample, is_table: bool) -> Result<Inputs, String> {
        let (mut input, mut message) = (sample.input.clone(), sample.first_message.clone());
        let required = self.schema["required"].as_array().map_or(0, Vec::len);
        if let (Some(_), Some(text)) =
            (&sample.harbor, sample.input.as_str().filter(|_| required != 1))
        {
            let param =
                INSTRUCTION.iter().find(|name| self.schema["properties"].get(name).is_some());
            input = param.map_or(Value::Null, |name| json!({*name: text}));
            message = param.is_none().then(|| text.to_owned());
        }
        if message.is_some() && self.variant.agent.is_flow() {
            return Err(
                "a flow has no first message: give it one required param for that text".to_owned()
            );
        }
        Ok(Inputs { params: self.params(input, is_table)?, message, files: self.files(sample)? })
    }

    fn params(&self, input: Value, is_table: bool) -> Result<Map<String, Value>, String> {
        let Self { variant, schema, shared, .. } = self;
        let flags = variant.experiment.flags.iter();
        let flags = flags.filter(|(name, _)| schema["properties"].get(name).is_some());
        let flags =
            fit(flags.map(|(name, value)| (name.clone(), value.clone())).collect(), schema, false)?;
        let own = fit(input, schema, is_table)?;
        let layers = [fit((*shared).clone().into(), schema, false)?, own, flags];
        let mut params = Map::new();
        for layer in layers {
            if let Value::Object(layer) = layer {
                params.extend(layer);
            }
        }
        variant.agent.prompt().bind(&params).map_err(|error| match error {
            ParamError::Unknown { .. } if is_table => {
                format!("{error}; rename or delete that column")
            }
            other => other.to_string(),
        })?;
        Ok(params)
    }

    fn files(&mut self, sample: &Sample) -> Result<Arc<Files>, String> {
        let Some(source) = &sample.workspace else { return Ok(Arc::clone(&self.usual)) };
        let key = json!(source).to_string();
        if let Some(known) = self.known.get(&key) {
            return Ok(Arc::clone(known));
        }
        let mut files = self.files_of(source, false)?;
        files.identity = json!([source, files.identity]);
        let files = Arc::new(files);
        self.known.insert(key, Arc::clone(&files));
        Ok(files)
    }

    /// A folder that `may_be_remote` need only be on the workers.
    fn files_of(&self, source: &Source, may_be_remote: bool) -> Result<Files, String> {
        match source {
            Source::Copies { copies, .. } if copies.is_empty() => Ok(Files::default()),
            Source::Folder { path, .. } if self.answers.has(path) => {
                Err("its workspace is a folder of hidden files or a solution: keep them apart"
                    .to_owned())
            }
            Source::Folder { path, .. } | Source::Copies { path, .. } => {
                match self.variant.mounts.open(path) {
                    Ok(files) => self.described(&files, matches!(source, Source::Copies { .. })),
                    Err(_) if may_be_remote => Ok(Files::default()),
                    Err(cause) => Err(format!("its `workspace` cannot be mounted: {cause}")),
                }
            }
            Source::Git { url, commit, .. } => {
                let mut hidden = self.answers.in_commit(url, commit)?;
                let identity = json!(hidden);
                hidden.extend(self.usual.hidden.iter().filter(|path| path.is_absolute()).cloned());
                Ok(Files { hidden, identity, contents: json!(commit) })
            }
            _ => Ok(Files::default()),
        }
    }

    /// This hides the answers and the store from `files`, so that they do not count among its contents.
    /// If the root `is_copied`, a run gets its ignored files as ordinary ones.
    fn described(&self, files: &Workspace, is_copied: bool) -> Result<Files, String> {
        let hidden = self.answers.among(files)?;
        let store = self.variant.store().local_path();
        hidden.iter().map(PathBuf::as_path).chain(store).for_each(|path| files.hide(path));
        let origin = files.origin();
        let mut ignored = BTreeMap::new();
        ignored.extend(origin.locate("").filter(|_| is_copied).map(|it| (String::new(), it.1)));
        #[cfg(feature = "sandbox")]
        for shell in self.variant.sandboxes() {
            ignored.extend(shell.ignored_paths(files).map_err(|cause| cause.to_string())?);
        }
        let ignored = ignored.iter().map(|(at, it)| (at, host_files::digest(it, origin.hidden())));
        let contents = match ignored.collect::<Vec<_>>() {
            ignored if ignored.is_empty() => json!(files.digest()),
            ignored => json!([files.digest(), ignored]),
        };
        Ok(Files { hidden, identity: contents.clone(), contents })
    }
}
