//! The commands, flags, routes and reply fields of each release, in `tests/released/VERSION/`. A later release may add
//! to them, and may not remove or change any.
//! A doc comment on an id or a variant changes the shape of its schema, which clients are generated from, so it counts.
//!
//! `cargo test store_this_interface -- --ignored` adds those of the current version, after `store_this_release`.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use crate::released::{released, unpacked};
use crate::support::server::{Http, Serving};
use crate::support::*;

const FILE: &str = "interface.json.zst";

/// `command`, and a line for each flag, argument and command under it, as its help lists them.
fn command_lines(folder: &Path, command: &str) -> Vec<String> {
    let help = cli(folder, &format!("{command} -h")).stdout;
    let (mut lines, mut heading) = (vec![command.to_owned()], "");
    for line in help.lines() {
        let entry = line.trim_start().split("  ").next().unwrap();
        // The lines of a description that has been wrapped are indented further than any entry.
        let is_entry = line.starts_with("  -") || line.starts_with("      --");
        let is_name = line.len() - line.trim_start().len() == 2;
        // The top level lists its commands under several headings.
        let lists_commands = !["Arguments:", "Options:", "Global options:"].contains(&heading);
        if !line.starts_with(' ') {
            heading = line;
        } else if lists_commands && is_name && !is_entry && entry != "help" {
            lines.extend(command_lines(folder, format!("{command} {entry}").trim_start()));
        } else if is_entry && (heading != "Global options:" || command.is_empty()) {
            // Whether a flag takes a value is part of the interface. The value's name in the help is not.
            let (flags, value) = entry.split_once(" <").map_or((entry, ""), |(flags, _)| (flags, " VALUE"));
            lines.extend(flags.split(", ").map(|flag| format!("{command} {flag}{value}")));
        } else if heading == "Arguments:" && is_name {
            let place = lines.iter().filter(|line| line.starts_with(&format!("{command} argument"))).count() + 1;
            lines.push(format!("{command} argument {place}"));
        }
    }
    lines
}

fn interface() -> Value {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(cli(folder.path(), "init").status, 0);
    let token = cli(folder.path(), "actors add reader --kind agent --json").at("token");
    let server = Serving::start(folder.path(), "", &[]);
    let commands: BTreeSet<String> = command_lines(folder.path(), "").into_iter().collect();
    json!({ "commands": commands, "openapi": Http::new(&server.url, &token).ok("GET /api/openapi.json", "") })
}

/// The names that a schema allows, if it is a list of names. How the list is laid out depends on which are described.
fn names(schema: &Value) -> Option<BTreeSet<&str>> {
    match (schema["oneOf"].as_array(), schema["enum"].as_array()) {
        (Some(parts), _) => Some(parts.iter().map(names).collect::<Option<Vec<_>>>()?.into_iter().flatten().collect()),
        (_, Some(names)) => names.iter().map(Value::as_str).collect(),
        _ => schema["const"].as_str().map(|name| BTreeSet::from([name])),
    }
}

/// The places where `now` lacks or changes something of `then`.
fn breaks(then: &Value, now: &Value, path: &str) -> Vec<String> {
    let is_request = path.contains("/requestBody") || path.contains("/parameters");
    if let Some((then, now)) = names(then).zip(names(now)) {
        return then.difference(&now).map(|name| format!("{path} has lost {name}")).collect();
    }
    match (then, now) {
        // A request may come to need less, and never more.
        (_, Value::Array(now)) if is_request && path.ends_with("/required") => {
            let added = now.iter().filter(|name| !then.as_array().is_some_and(|then| then.contains(name)));
            added.map(|name| format!("{path} has gained {name}")).collect()
        }
        (Value::Object(then), Value::Object(_)) => {
            let is_prose =
                |key: &str| ["description", "summary", "info"].contains(&key) && !path.ends_with("/properties");
            let kept = then.iter().filter(|(key, _)| !is_prose(key));
            kept.flat_map(|(key, then)| breaks(then, &now[key], &format!("{path}/{key}"))).collect()
        }
        (Value::Array(then), Value::Array(now)) => {
            let gone = then.iter().filter(|then| !now.iter().any(|now| breaks(then, now, path).is_empty()));
            let mut found: Vec<String> = gone.map(|then| format!("{path} has lost {then}")).collect();
            if path.ends_with("/parameters") {
                let is_new = |now: &&Value| then.iter().all(|then| then["name"] != now["name"]);
                let needed = now.iter().filter(is_new).filter(|now| now["required"] == true);
                found.extend(needed.map(|now| format!("{path} has gained {}", now["name"])));
            }
            found
        }
        _ if then == now => Vec::new(),
        _ => vec![format!("{path} was {then}, and is {now}")],
    }
}

fn stored(version: &Path) -> Value {
    serde_json::from_slice(&unpacked(&version.join(FILE))).unwrap()
}

#[test]
fn every_released_command_flag_route_and_reply_field_is_still_there() {
    let now = interface();
    for version in std::fs::read_dir(released()).unwrap() {
        let found = breaks(&stored(&version.unwrap().path()), &now, "");
        assert!(found.is_empty(), "{found:#?}");
    }
}

#[test]
fn each_kind_of_break_is_caught() {
    let then = stored(&released().join("0.1.0"));
    let flag = then["commands"].as_array().unwrap().iter().position(|line| line == "submit --wait").unwrap();
    let submit = "/openapi/paths/~1methods~1{method}~1proposals/post";
    for (pointer, value) in [
        (format!("/commands/{flag}"), json!("submit --wait VALUE")),
        (submit.to_owned(), Value::Null),
        (format!("{submit}/requestBody/content/application~1json/schema/required"), json!(["input", "why"])),
        ("/openapi/components/schemas/Item/properties/status".into(), Value::Null),
        ("/openapi/components/schemas/Item/properties/methodId/type".into(), json!("integer")),
        ("/openapi/components/schemas/Item/required".into(), json!(["id"])),
    ] {
        let mut now = then.clone();
        *now.pointer_mut(&pointer).unwrap_or_else(|| panic!("no {pointer}")) = value;
        assert!(!breaks(&then, &now, "").is_empty(), "{pointer}");
    }
}

#[test]
#[ignore = "it writes into the repository"]
fn store_this_interface() {
    let file = std::fs::File::create_new(released().join(env!("CARGO_PKG_VERSION")).join(FILE)).unwrap();
    zstd::stream::copy_encode(interface().to_string().as_bytes(), file, 19).unwrap();
}
