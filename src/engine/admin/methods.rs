use std::io::{Seek, SeekFrom, Write};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::{Need, check_identifier};
use crate::domain::config::manifest::{FILE, Manifest};
use crate::domain::error::{Error, Result};
use crate::domain::log::Topic;
use crate::domain::page::Page;
use crate::domain::queue::method::Method;
use crate::engine::handle::Core;
use crate::engine::{About, Context, Operation};

/// Lists the manifest's methods.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ListMethods {}

impl Operation for ListMethods {
    type Reply = Page<Method>;
    const ABOUT: About = About::new("methods.list", Need::READ, "list methods").for_proposers();

    fn run(self, cx: &Context) -> Result<Page<Method>> {
        Ok(Page::whole(
            cx.manifest.methods.iter().filter(|it| cx.actor.sees_method(&it.id)).map(|it| Method::clone(it)).collect(),
        ))
    }
}

/// Appends a caller-applied method to the manifest, and leaves the rest of the file as it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AddMethod {
    /// The new method's id.
    pub id: String,
    /// The input's fields that say what the work is about.
    pub subject: Vec<String>,
}

impl Operation for AddMethod {
    type Reply = Method;
    const ABOUT: About = About::new("methods.add", Need::Admin, "add a method");

    fn audit(&self) -> Option<String> {
        Some(format!("added the method {}", self.id))
    }

    fn run(self, cx: &Context) -> Result<Method> {
        check_identifier("a method's id", &self.id)?;
        // The transaction keeps two processes from adding the same id at once.
        cx.write(Topic::Settings, |_| {
            if cx.core.manifest().method(&self.id).is_ok() {
                return Err(Error::conflict(format!("{FILE} declares '{}' already. Edit it there.", self.id)));
            }
            let mut section = format!("\n[[methods]]\nid = {}\n", toml::Value::from(self.id.as_str()));
            if !self.subject.is_empty() {
                section += &format!("subject = {}\n", toml::Value::from(self.subject));
            }
            let manifest = edit_manifest(cx.core, |text| Ok((text.len(), section)))?;
            Ok(Method::clone(&*manifest.method(&self.id)?))
        })
    }
}

/// Puts lines into the manifest where `lines` says, unless that would break it, and leaves the rest as it is.
pub fn edit_manifest(core: &Core, lines: impl FnOnce(&str) -> Result<(usize, String)>) -> Result<Manifest> {
    let path = core.root.join(FILE);
    let mut text = std::fs::read_to_string(&path).map_err(|cause| Error::file("read", &path, &cause))?;
    let (at, lines) = lines(&text)?;
    let lines = if text[..at].ends_with('\n') || at == 0 { lines } else { format!("\n{lines}") };
    text.insert_str(at, &if text.contains("\r\n") { lines.replace('\n', "\r\n") } else { lines });
    let manifest = core.live_manifest.try_text(&text)?;
    // It only grows, so it is never cut short first, and a reader never finds it empty.
    let file = std::fs::File::options().write(true).open(&path);
    file.and_then(|mut file| {
        file.seek(SeekFrom::Start(at as u64)).and_then(|_| file.write_all(&text.as_bytes()[at..]))
    })
    .map_err(|cause| Error::file("write", &path, &cause))?;
    Ok(manifest)
}
