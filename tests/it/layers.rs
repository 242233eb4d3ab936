//! Imports only point down the layers of docs/architecture.md.

use std::path::{Path, PathBuf};

use regex::Regex;

/// From the bottom up. A module may import only from the layers before its own.
const LAYERS: &[&[&str]] = &[
    &["domain"],
    &["net", "sys"],
    &["chat"],
    &["files", "judge", "remote", "script", "store", "trainer"],
    &["engine"],
    &["console", "demo", "replay", "server"],
    &["cli"],
];

fn layer(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

/// The first name of each path in `a::b`, or in `{a::{b, c}, d}`.
fn first_names(paths: &str) -> Vec<&str> {
    fn name(path: &str) -> &str {
        path.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
    }
    if !paths.starts_with('{') {
        return vec![name(paths)];
    }
    let (mut names, mut depth) = (Vec::new(), 0);
    for (at, c) in paths.char_indices() {
        depth += i32::from(c == '{') - i32::from(c == '}');
        match (depth, c) {
            (0, _) => break,
            (1, '{' | ',') => names.push(name(&paths[at + 1..])),
            _ => {}
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

/// What the file at `path`, which is relative to `src/`, may not import and does.
fn wrong_imports(path: &Path, source: &str) -> Vec<String> {
    let path = path.with_extension("");
    let modules: Vec<&str> = path.iter().map(|part| part.to_str().unwrap()).filter(|part| *part != "mod").collect();
    let own = layer(modules[0]).unwrap_or_else(|| panic!("{} is in no layer. Add it to LAYERS.", modules[0]));
    let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let from_root = Regex::new(&format!(r"\b(crate::|(super::){{{}}})", modules.len())).unwrap();
    let names = from_root.find_iter(code).flat_map(|start| first_names(&code[start.end()..]));
    // A name that is no module is one that `lib.rs` exports, and those count as the engine's.
    let is_wrong = |name: &&str| {
        let module = if layer(name).is_some() { name } else { "engine" };
        module != modules[0] && layer(module).unwrap() >= own
    };
    names.filter(is_wrong).map(|name| format!("{} imports {name}", modules.join("::"))).collect()
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[test]
fn no_module_imports_from_its_own_layer_or_a_higher_one() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut wrong = Vec::new();
    for file in files_under(&root) {
        let path = file.strip_prefix(&root).unwrap();
        let name = path.to_str().unwrap();
        let is_outside = name.contains("tests") || ["lib.rs", "main.rs", "testing.rs"].contains(&name);
        if name.ends_with(".rs") && !is_outside {
            wrong.extend(wrong_imports(path, &std::fs::read_to_string(&file).unwrap()));
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn only_sys_makes_calls_that_are_particular_to_one_system() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let unix =
        Regex::new(r#"os::(unix|fd|windows)|\b(rustix|libc|signal_hook|command_fds)::|"/(proc|sys|dev)/"#).unwrap();
    let mut files = files_under(&root);
    files.retain(|file| !file.starts_with(root.join("sys")) && unix.is_match(&std::fs::read_to_string(file).unwrap()));
    assert_eq!(files, Vec::<PathBuf>::new());
}

#[test]
fn each_way_of_writing_an_upward_import_is_caught() {
    for source in [
        "use crate::engine::Engine;",
        "use crate::{domain::{a, b}, engine};",
        "use super::super::engine::Engine;",
        "fn f() { crate::Session::new() }",
        "use crate::judge::Hosted;",
    ] {
        assert_eq!(wrong_imports(Path::new("store/rows.rs"), source).len(), 1, "{source}");
    }
}
