//! The API's description. `openapi.json` has what is particular to each operation. What follows from a
//! route's role is added here, with the viewer's routes.

use serde_json::{Value, json};
use wink_view::Viewer;

use super::routes;
use crate::Role;

pub(super) fn description() -> Value {
    let mut all: Value = serde_json::from_str(include_str!("openapi.json")).unwrap_or_default();
    all["info"]["version"] = env!("CARGO_PKG_VERSION").into();
    for route in routes() {
        add_access(&mut all["paths"][route.path][route.method.as_str().to_lowercase()], route.role);
    }
    for route in Viewer::routes() {
        let names = route.path.split('/').filter_map(|it| it.strip_prefix('{')?.strip_suffix('}'));
        let parameters = names.map(|name| {
            let schema = if name == "id" {
                json!({"$ref": "#/components/schemas/RunId"})
            } else {
                json!({"type": "integer", "minimum": 0, "maximum": u32::MAX})
            };
            json!({"name": name, "in": "path", "required": true, "schema": schema})
        });
        let answer =
            json!({"description": "JSON for the page.", "content": {"application/json": {}}});
        let operation = &mut all["paths"][route.path]["get"];
        *operation = json!({
            "summary": route.summary,
            "tags": ["viewer"],
            "parameters": parameters.collect::<Value>(),
            "responses": {"200": answer, "400": error("Malformed"), "404": error("NotFound")},
        });
        add_access(operation, Some(Role::Viewer));
    }
    all
}

fn add_access(operation: &mut Value, role: Option<Role>) {
    let Some(role) = role else {
        operation["security"] = json!([]);
        return;
    };
    operation["security"] = json!([{"token": [role]}]);
    let responses = &mut operation["responses"];
    responses["401"] = error("Unauthorized");
    if role > Role::Viewer {
        responses["403"] = error("Forbidden");
    }
    responses["429"] = error("Later");
    responses["503"] = error("Later");
}

fn error(name: &str) -> Value {
    json!({"$ref": format!("#/components/responses/{name}")})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_description_has_each_route_and_no_other() {
        let all = description();
        let paths = all["paths"].as_object().unwrap();
        let operations: Vec<_> =
            paths.values().flat_map(|it| it.as_object().unwrap().values()).collect();
        assert_eq!(operations.len(), routes().len() + Viewer::routes().len());
        assert!(operations.iter().all(|it| it["summary"].is_string() && it["security"].is_array()));
    }
}
