//! The OpenAPI document, made from the endpoints and the types that they take and return.

use axum::http::Method;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::arguments::Shape;
use super::files::Exporting;
use super::http::status;
use super::routes::ENDPOINTS;
use crate::domain::error::{Code, Error};
use crate::engine::tables::Imported;

fn content(media: &str, schema: Value) -> Value {
    json!({ media: { "schema": schema } })
}

/// Arguments that are not in the path go in the query, or with `has_body` in a JSON body.
fn operation(path: &str, summary: &str, mut shape: Shape, has_body: bool, reply: Value) -> Value {
    let mut parameters = Vec::new();
    shape.properties.retain(|name, schema| {
        let place = if path.contains(&format!("{{{name}}}")) { "path" } else { "query" };
        let is_parameter = place == "path" || !has_body;
        if is_parameter {
            let is_required = shape.required.extract_if(.., |key| key == name).count() > 0 || place == "path";
            parameters.push(json!({ "name": name, "in": place, "required": is_required, "schema": schema }));
        }
        !is_parameter
    });
    let responses = json!({
        "200": { "description": "Done.", "content": reply },
        "default": { "$ref": "#/components/responses/Failure" },
    });
    let mut operation = json!({ "summary": summary, "parameters": parameters, "responses": responses });
    if !shape.properties.is_empty() {
        let body = content("application/json", shape.schema().into());
        operation["requestBody"] = json!({ "required": !shape.required.is_empty(), "content": body });
    }
    operation
}

pub fn document() -> Value {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = "/components/schemas".into());
    let (mut types, mut paths) = (settings.for_serialize().into_generator(), json!({}));
    let as_json = |schema: schemars::Schema| content("application/json", schema.to_value());
    // Pages' schemas are numbered as they are met, and generated clients have the released numbers in their names.
    for endpoint in ENDPOINTS.iter().filter(|endpoint| !endpoint.has_new_page) {
        (endpoint.reply)(&mut types);
    }
    for endpoint in ENDPOINTS.iter() {
        let (path, has_body) = (endpoint.path, ![Method::GET, Method::DELETE].contains(&endpoint.verb));
        let reply = as_json((endpoint.reply)(&mut types));
        paths[path][endpoint.verb.as_str().to_lowercase()] =
            operation(path, endpoint.summary, endpoint.described_shape(), has_body, reply);
    }
    let (bytes, anything) = (content("application/octet-stream", json!({})), content("application/json", json!({})));
    let (importing, imported) =
        (Shape::of::<super::files::Importing>().with_extras(true, false), as_json(types.subschema_for::<Imported>()));
    for (verb, path, summary, shape, reply) in [
        ("post", "/import", "Read the file that is the body into a table, all or nothing.", importing, imported),
        ("get", "/export", "Write a table's rows as a file.", Shape::of::<Exporting>(), bytes.clone()),
        (
            "get",
            "/events",
            "Follow the changes, from Last-Event-ID on.",
            Shape::default(),
            content("text/event-stream", json!({})),
        ),
        (
            "get",
            "/health",
            "Tell whether the database can be read and written now, and answer 503 if not. It takes no token.",
            Shape::default(),
            anything.clone(),
        ),
        ("get", "/openapi.json", "This document.", Shape::default(), anything),
    ] {
        paths[path][verb] = operation(path, summary, shape, false, reply);
    }
    paths["/import"]["post"]["requestBody"] = json!({ "required": true, "content": bytes });
    paths["/health"]["get"]["security"] = json!([]);
    let codes = Code::ALL
        .iter()
        .filter(|code| **code != Code::Unreachable)
        .map(|code| format!("{code} {}", status(*code).as_u16()));
    let failure =
        json!({ "type": "object", "properties": { "error": types.subschema_for::<Error>() }, "required": ["error"] });
    let failure = json!({
        "description": format!("The status follows the code: {}.", codes.collect::<Vec<_>>().join(", ")),
        "content": content("application/json", failure),
    });
    let schemas: Map<String, Value> = types.take_definitions(true);
    json!({
        "openapi": "3.1.0",
        "info": { "title": "loupe", "version": env!("CARGO_PKG_VERSION") },
        "servers": [{ "url": "/api" }],
        "security": [{ "token": [] }],
        "paths": paths,
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            "responses": { "Failure": failure },
            "schemas": schemas,
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_route_reference_is_current() {
        let mut page =
            "# Routes and tools\n\nRoutes are under `/api`. [server.md](server.md) says how to call them, and \
                        `/api/openapi.json` has each one's types.\nAn argument in bold is required.\n\n\
                        | Route | Does | Arguments | MCP tool |\n|---|---|---|---|\n"
                .to_owned();
        let document = document();
        for (path, verbs) in document["paths"].as_object().unwrap() {
            for (verb, operation) in verbs.as_object().unwrap() {
                let verb = verb.to_uppercase();
                let body = &operation["requestBody"]["content"]["application/json"]["schema"];
                let is_required = |name: &String| body["required"].as_array().unwrap().contains(&json!(name));
                let in_body = body["properties"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(name, _)| (name.as_str(), is_required(name)));
                let in_query = operation["parameters"].as_array().unwrap().iter().filter(|it| it["in"] == "query");
                let arguments =
                    in_query.map(|it| (it["name"].as_str().unwrap(), it["required"] == true)).chain(in_body);
                let arguments: Vec<_> = arguments
                    .map(|(name, is_required)| if is_required { format!("**{name}**") } else { name.into() })
                    .collect();
                let tool = ENDPOINTS.iter().find(|it| it.path == path && it.verb == *verb).and_then(|it| it.tool);
                let (summary, tool) =
                    (operation["summary"].as_str().unwrap(), tool.map(|tool| format!("`{tool}`")).unwrap_or_default());
                page += &format!("| `{verb} {path}` | {summary} | {} | {tool} |\n", arguments.join(", "));
            }
        }
        crate::testing::assert_generated("docs/routes.md", &page);
    }

    #[test]
    fn every_reference_in_the_document_leads_somewhere() {
        let document = document();
        let text = document.to_string();
        let targets: Vec<&str> =
            text.split("\"$ref\":\"#").skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
        assert!(targets.contains(&"/components/schemas/Item"));
        targets.iter().for_each(|target| assert!(document.pointer(target).is_some(), "{target}"));
    }
}
