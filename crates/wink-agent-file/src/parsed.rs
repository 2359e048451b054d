//! Reading a file, which starts nothing, and then building it, which connects to its MCP servers.

use std::path::Path;

use crate::document::Document;
use crate::flow::document::FlowDocument;
use crate::source::Source;
use crate::{AgentFile, Result, Suites, flow};

/// An agent file or a flow file whose keys have been checked. Nothing that it names has been read
/// or started.
#[derive(Debug)]
pub struct ParsedFile {
    pub(crate) source: Source,
    pub(crate) contents: Contents,
}

#[derive(Debug)]
pub(crate) enum Contents {
    Agent(Box<Document>),
    Flow(Box<FlowDocument>),
}

impl AgentFile {
    /// [Reads](Self::read) the file at `path`, and [builds](ParsedFile::build) it with the stock
    /// suites.
    ///
    /// # Errors
    ///
    /// Fails on the first mistake, naming its file and line and how to fix it.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(path)?.build(&Suites::default())
    }

    /// Parses the file at `path`.
    ///
    /// # Errors
    ///
    /// Fails if it cannot be read, or has an unknown key or a value of the wrong type.
    pub fn read(path: impl AsRef<Path>) -> Result<ParsedFile> {
        ParsedFile::new(Source::read(path.as_ref())?)
    }

    /// As [`read`](Self::read), for `text` as though it were the file at `path`.
    ///
    /// # Errors
    ///
    /// As for `read`.
    pub fn parse(text: &str, path: impl AsRef<Path>) -> Result<ParsedFile> {
        ParsedFile::new(Source::new(path.as_ref(), text.to_owned()))
    }
}

impl ParsedFile {
    pub(crate) fn new(source: Source) -> Result<Self> {
        let contents = if source.is_flow()? {
            Contents::Flow(source.parse_toml()?)
        } else {
            Contents::Agent(source.parse_toml()?)
        };
        Ok(Self { source, contents })
    }

    /// The agent's namespace and key, joined by `/`.
    pub fn name(&self) -> String {
        let (ns, key) = match &self.contents {
            Contents::Agent(agent) => (agent.ns.get_ref().clone(), agent.key.get_ref().clone()),
            Contents::Flow(flow) => flow.name(self.source.path()),
        };
        format!("{ns}/{key}")
    }

    /// Makes the agent, with the tools of `suites`. It reads the templates, schemas and stages that
    /// the file names. It connects to each MCP server that a section names, and blocks until that
    /// has listed its tools.
    ///
    /// # Errors
    ///
    /// Fails on the first mistake, naming its file and line and how to fix it.
    pub fn build(self, suites: &Suites) -> Result<AgentFile> {
        match self.contents {
            Contents::Agent(document) => AgentFile::of_agent(*document, self.source, suites),
            Contents::Flow(document) => flow::build(*document, self.source, suites),
        }
    }
}
