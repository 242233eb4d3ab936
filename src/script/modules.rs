//! What a script can import: loupe's module, and the workspace's own files.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, LazyLock, OnceLock};

use regex::Regex;
use rquickjs::loader::bundle::Bundle;
use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{Ctx, Exception, Module, WriteOptions};

use super::compile::{self, Compiled};
use super::{ReadFile, Setup, Sources};
use crate::domain::config::manifest::PRIVATE;
use crate::domain::error::{Error, Result};
use crate::domain::json::Json;
use crate::domain::text::words;
use crate::sys::disk;

/// Only these can import each other, or a file by `workspace:` and its path.
const RUNTIME: [(&str, &str); 5] = [
    ("loupe:main", include_str!("../../assets/runtime/main.ts")),
    ("loupe:bridge", include_str!("../../assets/runtime/bridge.ts")),
    ("loupe:module", include_str!("../../assets/runtime/module.ts")),
    ("loupe:tasks", include_str!("../../assets/runtime/tasks.ts")),
    ("loupe:fetch", include_str!("../../assets/runtime/fetch.ts")),
];
const PUBLIC: &str = "export { auth, db, decide, defineJewel, generateText, hasModel, jewels, mindstudio, runTask, \
                      waitUntil } from 'loupe:module';";
const KINDS: [&str; 5] = ["ts", "mts", "js", "mjs", "json"];
/// In front of a file's name: that file, less the exports that are refused.
const GUARDED: &str = "guarded:";

/// With its module's name.
type Bytecode = (&'static str, &'static [u8]);

/// A file's name is its path from the workspace's folder.
#[derive(Clone)]
pub struct Modules {
    setup: Rc<Setup>,
    read: ReadFile,
    loaded: Rc<RefCell<HashMap<String, Arc<Compiled>>>>,
    sources: Rc<RefCell<BTreeMap<String, [u8; 32]>>>,
}

impl Modules {
    pub fn new(setup: Setup, read: ReadFile) -> Self {
        Self { setup: Rc::new(setup), read, loaded: Rc::default(), sources: Rc::default() }
    }

    fn root(&self) -> &Path {
        Path::new(&self.setup.root)
    }

    /// The frames of a stack that are in the workspace's files, at the lines that the author wrote.
    pub fn locate(&self, stack: &str) -> String {
        static FRAME: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r"^\s*at (?:(.*?) \()?(.+):(\d+):(\d+)\)?$").ok());
        let frame = |line: &str| {
            let parts = FRAME.as_ref()?.captures(line)?;
            let (line, column) =
                self.loaded.borrow().get(&parts[2])?.locate(parts[3].parse().ok()?, parts[4].parse().ok()?);
            let function = parts.get(1).map_or("<anonymous>", |name| name.as_str());
            Some(format!("at {function} ({}:{line}:{column})", &parts[2]))
        };
        stack.lines().filter_map(frame).collect::<Vec<_>>().join("\n")
    }

    /// The [`Sources`] that have been imported, as JSON text.
    pub fn sources(&self) -> String {
        let files = self.sources.borrow().iter().map(|(name, hash)| (name.clone(), words::hex(hash))).collect();
        let mut sources = Sources { files, ..Sources::default() };
        self.loaded.borrow().values().for_each(|file| sources.uses.add(&file.uses));
        serde_json::to_string(&sources).unwrap_or_default()
    }

    fn find(&self, base: &str, name: &str) -> Result<String> {
        let is_runtime = base.is_empty() || base == "loupe" || RUNTIME.iter().any(|(own, _)| *own == base);
        match name.strip_prefix("workspace:") {
            Some(path) if is_runtime => self.file(Path::new(path)).ok_or_else(|| {
                Error::not_found(format!(
                    "{path} is not a TypeScript file of the workspace. Check its `path` in loupe.toml."
                ))
            }),
            _ if is_runtime => Ok(name.to_owned()),
            _ if base.strip_prefix(GUARDED) == Some(name) => Ok(name.to_owned()),
            _ if ["loupe", "@mindstudio-ai/agent"].contains(&name) => Ok("loupe".into()),
            _ if name.starts_with("./") || name.starts_with("../") => {
                let found = self.file(&Path::new(base).with_file_name(name)).ok_or_else(|| {
                    Error::not_found(format!(
                        "{base} imports '{name}', which is no .ts, .js or .json file inside the workspace. Check the path."
                    ))
                })?;
                Ok(if self.refusals(&found).next().is_some() { format!("{GUARDED}{found}") } else { found })
            }
            _ => Err(Error::not_found(format!(
                "{base} imports '{name}'. Only 'loupe' and the workspace's own files can be imported: there are no \
                 packages and no Node.js modules. Copy the code into the workspace."
            ))),
        }
    }

    /// The file that a path means, as `tsc` would take it, if that is one that may be imported.
    fn file(&self, path: &Path) -> Option<String> {
        let (root, path) = (self.root(), self.root().join(path));
        let compiled = path.extension().filter(|kind| *kind == "js").map(|_| path.with_extension("ts"));
        let added = ["ts", "js"].map(|kind| path.with_added_extension(kind));
        let guesses = compiled.into_iter().chain([path.clone()]).chain(added).chain([path.join("index.ts")]);
        let found: PathBuf = disk::canonical(&guesses.into_iter().find(|guess| guess.is_file())?).ok()?;
        let inside = found.strip_prefix(root).ok().filter(|inside| !inside.starts_with(PRIVATE))?;
        KINDS.contains(&inside.extension()?.to_str()?).then(|| disk::with_slashes(inside))?
    }

    fn refusals<'a>(&'a self, file: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        let here = self
            .setup
            .refused
            .iter()
            .filter(move |(entry, _)| self.file(Path::new(&entry.path)).as_deref() == Some(file));
        here.map(|(entry, why)| (entry.export.as_str(), why.as_str()))
    }

    fn guard(&self, file: &str) -> String {
        let from = Json::from(file);
        let mut code = format!(
            "import * as real from {from}; export * from {from};
             const refuse = (why) => async () => {{ throw Object.assign(new Error(why), {{ code: 'forbidden' }}); }};"
        );
        let refusals: HashMap<&str, &str> = self.refusals(file).collect();
        for (i, (export, why)) in refusals.iter().enumerate() {
            code +=
                &format!("const r{i} = refuse({}); export {{ r{i} as {} }};", Json::from(*why), Json::from(*export));
        }
        if refusals.contains_key("default") { code } else { code + "export default real.default;" }
    }

    fn code(&self, name: &str) -> Result<String> {
        if let Some((_, source)) = RUNTIME.iter().find(|(own, _)| *own == name) {
            return Ok(compile::cached(name, source)?.code.clone());
        }
        if name == "loupe" {
            return Ok(PUBLIC.into());
        }
        if let Some(file) = name.strip_prefix(GUARDED) {
            return Ok(self.guard(file));
        }
        let source = (self.read)(&self.root().join(name))?;
        self.sources.borrow_mut().insert(name.to_owned(), words::sha256(&source));
        if name.ends_with(".json") {
            let value = source.parse::<Json>().map_err(|error| error.at(name))?;
            return Ok(format!("export default JSON.parse({});", Json::from(value.to_string())));
        }
        let compiled = compile::cached(name, &source)?;
        self.loaded.borrow_mut().insert(name.to_owned(), compiled.clone());
        Ok(compiled.code.clone())
    }
}

impl Resolver for Modules {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        base: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<String> {
        self.find(base, name).map_err(|error| Exception::throw_message(ctx, &error.message))
    }
}

impl Loader for Modules {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<Module<'js>> {
        // Parsing loupe's own modules would be most of a short run, so the first run keeps their bytecode.
        static BYTECODE: [OnceLock<[Bytecode; 1]>; RUNTIME.len()] = [const { OnceLock::new() }; RUNTIME.len()];
        let own = RUNTIME.iter().zip(&BYTECODE).find(|((own, _), _)| *own == name);
        if let Some(kept) = own.and_then(|(_, kept)| kept.get()) {
            return Bundle(kept.as_slice()).load(ctx, name, None);
        }
        let code = self.code(name).map_err(|error| Exception::throw_message(ctx, &error.message))?;
        let module = Module::declare(ctx.clone(), name, code)?;
        if let Some(((name, _), kept)) = own {
            let bytecode = module.write(WriteOptions { strip_source: true, ..WriteOptions::default() })?;
            kept.get_or_init(|| [(name, bytecode.leak())]);
        }
        Ok(module)
    }
}
