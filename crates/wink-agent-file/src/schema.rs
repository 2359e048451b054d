//! The JSON Schemas with which editors complete a file. They are derived from the parser's types.

use serde_json::Value;
use wink_internal::schema::of_toml_file;

use crate::AgentFile;
use crate::document::Document;
use crate::flow::document::FlowDocument;

impl AgentFile {
    /// The JSON Schema of an agent file.
    pub fn schema() -> Value {
        of_toml_file::<Document>("An agent file of wink.")
    }

    /// The JSON Schema of a flow file.
    pub fn flow_schema() -> Value {
        of_toml_file::<FlowDocument>("A flow file of wink.")
    }
}
