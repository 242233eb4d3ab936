//! `backup` and `doctor`.

use std::path::{Path, PathBuf};

use clap::Args;

use super::Globals;
use super::output::Exit;
use crate::console;
use crate::domain::error::Result;
use crate::domain::json::Json;
use crate::domain::page::Page;
use crate::domain::text::safe;
use crate::engine::doctor::{Finding, Level};
use crate::sys::Partial;

fn shown(path: &Path) -> String {
    path.display().to_string()
}

#[derive(Args)]
pub struct Backup {
    /// A new folder. By default, loupe-backup- with the date and time
    dir: Option<PathBuf>,
}

impl Backup {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let engine = globals.folder_owner().and_then(|_| globals.engine(&globals.root()))?;
        let stamp: String = engine.now().to_string().chars().take(19).filter(|c| *c != ':').collect();
        let folder = self.dir.unwrap_or(format!("loupe-backup-{stamp}").into());
        Partial::remove_on_signals();
        engine.back_up(&folder)?;
        let (folder, output) = (shown(&folder), globals.output());
        let sentence =
            format!("Backed up to {folder}. loupe.toml and your own files are not in it: keep those in git.");
        output.say(&Json::object([("backup", folder.as_str().into())]), sentence)
    }
}

pub fn doctor(globals: &Globals) -> Result<Exit> {
    let (root, version) = (globals.require_local().map(|()| globals.root())?, env!("CARGO_PKG_VERSION"));
    let engine = globals.engine(&root);
    let mut findings =
        vec![Finding::of("workspace", engine.clone(), format!("loupe {version} opens {}.", shown(&root)))];
    findings.extend(engine.iter().flat_map(|engine| engine.examine()));
    findings.push(Finding::of("console", console::check_config(), "Your configuration is in order."));
    let width = findings.iter().map(|finding| safe::width(&finding.check, 40)).max().unwrap_or(0);
    // Not a table, which would cut the next step off a message.
    let line = |it: &Finding| format!("{:7}  {}  {}", it.level.as_str(), safe::pad(&it.check, width), it.message);
    let text = findings.iter().map(line).collect::<Vec<_>>().join("\n");
    let has_failed = findings.iter().any(|finding| finding.level == Level::Failed);
    globals.output().emit(&Page::whole(findings), |_| text)?;
    Ok(if has_failed { Exit::Failed } else { Exit::Done })
}
