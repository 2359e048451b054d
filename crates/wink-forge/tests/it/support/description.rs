//! The forges' published API descriptions, which `specs/forges.md` says how to install.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::Value;
use test_support::require_program;
use wink_forge::ForgeKind;

use super::mock::{Reply, Seen};
use super::schema::Schemas;

const GITHUB: &str = "node_modules/@octokit/openapi/generated/api.github.com.json";
const WEBHOOKS: &str = "node_modules/@octokit/openapi-webhooks/generated/api.github.com.json";

pub(crate) struct Description(pub(crate) Value);

fn installed(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../.local/forges").join(name)
}

fn read_json(name: &str) -> Description {
    Description(serde_json::from_slice(&fs::read(installed(name)).unwrap()).unwrap())
}

fn read_gitlab() -> Option<Description> {
    let text = fs::read_to_string(installed("gitlab.yaml")).ok()?;
    let options = serde_saphyr::options! { budget: None };
    let mut root: Value = serde_saphyr::from_str_with_options(&text, options).unwrap();
    // The file calls every field a string whose type GitLab has not annotated. Its manual on members
    // shows this one as a number.
    root["components"]["schemas"]["APIEntitiesMember"]["properties"]["access_level"]["type"] =
        "integer".into();
    Some(Description(root))
}

impl Description {
    pub(crate) fn of(kind: ForgeKind) -> Option<&'static Self> {
        static OF_GITHUB: LazyLock<Description> = LazyLock::new(|| read_json(GITHUB));
        static OF_GITLAB: LazyLock<Option<Description>> = LazyLock::new(read_gitlab);
        match kind {
            ForgeKind::GitHub => require_program(installed(GITHUB).to_str()?).then(|| &*OF_GITHUB),
            // No known package holds this file, so it cannot count as a skip, which fails CI.
            ForgeKind::GitLab => OF_GITLAB.as_ref(),
            _ => None,
        }
    }

    pub(crate) fn of_github_webhooks() -> Option<&'static Self> {
        static FILE: LazyLock<Description> = LazyLock::new(|| read_json(WEBHOOKS));
        require_program(installed(WEBHOOKS).to_str()?).then(|| &*FILE)
    }

    pub(crate) fn schemas(&self, is_partial: bool) -> Schemas<'_> {
        Schemas { root: &self.0, is_partial }
    }

    /// The operation that serves `path`. A fixed part wins over a parameter.
    pub(crate) fn operation(&self, method: &str, path: &str) -> Result<&Value, String> {
        // GitHub's `{ref}` takes all the rest of the path.
        let path = match path.split_once("/git/ref/") {
            Some((start, _)) => format!("{start}/git/ref/name"),
            None => path.to_owned(),
        };
        let parts: Vec<&str> = path.split('/').collect();
        let paths = self.0["paths"].as_object().unwrap().iter().filter(|(template, _)| {
            template.split('/').count() == parts.len()
                && template
                    .split('/')
                    .zip(&parts)
                    .all(|(it, part)| it == *part || it.starts_with('{'))
        });
        let found = paths.filter_map(|(name, item)| Some((name, item.get(method.to_lowercase())?)));
        let best = found.min_by_key(|(template, _)| template.matches('{').count());
        best.map(|(_, operation)| operation).ok_or(format!("{method} {path} is not described"))
    }

    /// The JSON content of an operation's answer with `status`.
    pub(crate) fn content<'a>(&'a self, operation: &'a Value, status: u16) -> &'a Value {
        let response = self.schemas(true).resolve(&operation["responses"][status.to_string()]);
        &response["content"]["application/json"]
    }

    pub(crate) fn check(&self, seen: &Seen, reply: &Reply) -> Result<(), String> {
        let operation = self.operation(&seen.method, &seen.path)?;
        let exact = self.schemas(false);
        for (name, text) in &seen.query {
            let parameters = operation["parameters"].as_array().into_iter().flatten();
            let parameter = (parameters.map(|it| exact.resolve(it)))
                .find(|it| it["in"] == "query" && it["name"] == **name)
                .ok_or(format!("the parameter {name} is not described"))?;
            let value = text.parse::<u64>().map_or_else(|_| text.as_str().into(), Value::from);
            exact.check(&parameter["schema"], &value, name)?;
        }
        if !seen.body.is_null() {
            let schema = operation.pointer("/requestBody/content/application~1json/schema");
            exact.check(schema.ok_or("no JSON body is described")?, &seen.body, "request")?;
        }

        let response = operation["responses"].get(reply.status.to_string());
        // Any request can meet a rate limit or a wrong token, which few operations list.
        if response.is_none() && !matches!(reply.status, 401 | 403 | 429) {
            return Err(format!("the status {} is not described", reply.status));
        }
        let Some(body) = reply.json.as_ref().filter(|_| reply.is_short) else { return Ok(()) };
        let schema = exact.resolve(&self.content(operation, reply.status)["schema"]);
        match body.as_array() {
            // GitLab describes a list by its item.
            Some(items) if schema["type"] != "array" && self.0["info"]["version"] == "v4" => {
                items.iter().try_for_each(|item| self.schemas(true).check(schema, item, "answer"))
            }
            _ => self.schemas(true).check(schema, body, "answer"),
        }
    }
}
