//! Looks for what would go wrong later. It sends nothing, and runs no method. It loads each jewel, and calls none.

use serde::Serialize;

use super::admin::{Describe, ListWithheld};
use super::handle::Core;
use super::ledger::MethodOverview;
use super::notify::ListChannels;
use super::webhooks::ListWebhooks;
use super::{Engine, Identity, backup, jewels, scripts};
use crate::domain::config::chat_model::DEFAULT_MODEL;
use crate::domain::config::judge::{DEFAULT_JUDGE, JudgeConfig, KeySource, NO_ENCODER};
use crate::domain::config::manifest::PRIVATE;
use crate::domain::config::settings::Use;
use crate::domain::error::{Error, Result};
use crate::domain::limits::MIB;
use crate::domain::queue::agreement::Agreement;
use crate::domain::queue::alert::{Alert, AlertKind};
use crate::domain::queue::method::Method;
use crate::domain::queue::readiness::Advice;
use crate::domain::text::words;
use crate::domain::time::Span;
use crate::domain::training::tuning::TUNED;
use crate::judge::builtin::Local;
use crate::sys::{disk, modes};
use crate::{net, trainer};

/// With less room than this, an import or the log of a busy hour may not fit.
const LITTLE_ROOM: u64 = 200 * MIB as u64;

names! {
    pub enum Level {
        Ok = "ok",
        Warning = "warning",
        Failed = "failed",
    }
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub check: String,
    pub level: Level,
    pub message: String,
}

impl Finding {
    /// A failure is the error's message, and otherwise `good` is said.
    pub fn of<T>(check: impl Into<String>, result: Result<T>, good: impl Into<String>) -> Self {
        match result {
            Ok(_) => Self { check: check.into(), level: Level::Ok, message: good.into() },
            Err(error) => Self { check: check.into(), level: Level::Failed, message: error.message },
        }
    }

    fn failure(check: &str, message: String) -> Self {
        Self { check: check.into(), level: Level::Failed, message }
    }

    fn warning(check: &str, message: String) -> Self {
        Self { check: check.into(), level: Level::Warning, message }
    }
}

impl Engine {
    pub(crate) fn examine(&self) -> Vec<Finding> {
        let (core, manifest) = (&*self.0, self.0.manifest());
        let whole = "It passes SQLite's integrity check, and its counts equal a recount.";
        let mut findings = vec![Finding::of("database", core.read(backup::require_whole), whole), folder(core)];
        findings.extend(journal(core));
        findings.extend(manifest.all_judges().map(|(name, config)| judge(core, name, config)));
        let model = |name: &str, source| key(format!("model {name}"), "It", source, core);
        findings.extend(manifest.models.iter().map(|it| model(&it.name, it.key.as_ref())));
        findings.extend(manifest.methods.iter().map(|it| method(core, it)));
        findings.extend(manifest.methods.iter().flat_map(|it| jewel(core, it)));
        findings.extend(late_failures(core));
        // If these cannot be read, the database's finding says why.
        findings.extend(self.backlog().unwrap_or_default());
        findings
    }

    /// What waits for somebody.
    fn backlog(&self) -> Result<Vec<Finding>> {
        let session = self.session(Identity::Owner(String::new()));
        super::queue::process_overdue_for_read(&self.0);
        let interrupted =
            Some(session.run(Describe::default())?.interrupted_items).filter(|count| *count > 0).map(|count| {
                let next = "Check whether each took effect: loupe queue list --status interrupted";
                Finding::warning("queue", format!("It has {}. {next}", words::count(count, "interrupted item")))
            });
        let webhooks = session.run(ListWebhooks::default())?.items.into_iter().map(|webhook| {
            let check = format!("webhook {}", webhook.name);
            match webhook.problem {
                Some(problem) => Finding::warning(&check, problem),
                None => Finding::of(check, Ok(()), "Its secret is set."),
            }
        });
        let channels = session.run(ListChannels::default())?.items.into_iter().map(|channel| {
            let check = format!("notify {}", channel.name);
            match channel.problem {
                Some(problem) => Finding::warning(&check, problem),
                None => Finding::of(check, Ok(()), "It has no error. To send a sample: loupe notify test"),
            }
        });
        let withheld = session.run(ListWithheld::default())?.total.filter(|count| *count > 0).map(|count| {
            let count = words::thousands(count);
            Finding::warning(
                "restore",
                format!("Verdicts and messages held back: {count}. See them: loupe withheld list"),
            )
        });
        let methods = session.run(MethodOverview::default())?.items;
        Ok(webhooks
            .chain(channels)
            .chain(interrupted)
            .chain(withheld)
            .chain(methods.iter().flat_map(unattended))
            .collect())
    }
}

/// What is wrong with a method that runs with no person.
fn unattended(figures: &Agreement) -> Vec<Finding> {
    let alerts = figures.alerts.iter().filter(|alert| alert.kind != AlertKind::BelowBar).map(Alert::with_next_step);
    let below =
        figures.readiness.iter().filter(|it| it.advice == Advice::BelowBar).map(|it| format!("{}.", it.words()));
    let blocked = figures.auto_approval.iter().filter_map(|status| status.problem.as_ref());
    let blocked = blocked.map(|problem| format!("Nothing is auto-approved. {problem}"));
    let check = format!("method {}", figures.method_id);
    alerts.chain(below).chain(blocked).map(|message| Finding::warning(&check, message)).collect()
}

/// Only WAL mode lets reads go on beside a write.
fn journal(core: &Core) -> Option<Finding> {
    let found = core.store.found_mode();
    match core.read(|db| db.journal_mode()).ok()?.as_str() {
        "wal" if found == "wal" => None,
        "wal" => Some(Finding::warning(
            "journal",
            format!(
                "The database was in {found} mode, and not in WAL mode. loupe has switched it back. Find what changed \
                 it, and put backups in place with `loupe restore`."
            ),
        )),
        mode => Some(Finding::failure(
            "journal",
            format!(
                "The database is in {mode} mode, and cannot be put in WAL mode. Move the workspace to a local disk."
            ),
        )),
    }
}

fn folder(core: &Core) -> Finding {
    let private = core.root.join(PRIVATE);
    let writable = tempfile::tempfile_in(&private).map_err(|cause| Error::file("write", &private, &cause));
    let room = disk::free_bytes(&private);
    let database = super::workspace::database(&private, core.options.dev);
    if let Some(kind) = disk::canonical(&database).ok().and_then(|path| disk::network_file_system(&path)) {
        let risk = "SQLite's locks and log do not work there, and data can be lost";
        let next = "Move the workspace to a local disk, and share it with `loupe serve`.";
        return Finding::failure("folder", format!("It is on a network file system ({kind}). {risk}. {next}"));
    }
    let is_shared = modes::is_open_to_everyone(&private);
    match writable {
        Ok(_) if room < LITTLE_ROOM => {
            Finding::warning("folder", format!("Its disk has {} MiB left. Free some space.", room / MIB as u64))
        }
        Ok(_) if is_shared == Some(true) => {
            Finding::warning("folder", format!("Every account here can open it. Close it: chmod 700 {PRIVATE}"))
        }
        Ok(_) if is_shared.is_none() => {
            Finding::of("folder", writable, "It can be written, and has room. Who may open it was not checked.")
        }
        writable => Finding::of("folder", writable, "It is private, can be written, and has room."),
    }
}

fn key(check: String, whose: &str, source: Option<&KeySource>, core: &Core) -> Finding {
    let found = source.map(|source| net::authorization(whose, source, &core.root)).transpose();
    Finding::of(check, found, if source.is_some() { "Its key was found." } else { "It takes no key." })
}

fn judge(core: &Core, name: &str, config: &JudgeConfig) -> Finding {
    let check = if name == DEFAULT_JUDGE { "judge".into() } else { format!("judge {name}") };
    let Some(encoder) = config.encoder() else {
        return match (key(check.clone(), "It", config.key(), core), config.moving_name_warning()) {
            (Finding { level: Level::Ok, .. }, Some(warning)) => Finding::warning(&check, warning),
            (finding, _) => finding,
        };
    };
    if encoder == NO_ENCODER {
        return Finding::of(check, Ok(()), "It is built in, and goes by spelling alone.");
    }
    match Local::load_from_disk(encoder, &core.root) {
        Some(Ok(_)) => Finding::of(check, Ok(()), "It is built in, and its encoder is on disk and works."),
        Some(Err(why)) => Finding::failure(
            &check,
            format!(
                "Its encoder does not load: {why}. Replace that file. One from the hub is fetched again if it is deleted."
            ),
        ),
        None => Finding::warning(&check, format!("{encoder} is not on disk. Its first use needs the network.")),
    }
}

fn method(core: &Core, method: &Method) -> Finding {
    let compiles = |path: &String| core.scripts.check(&core.root, path);
    let mut files = method.script.iter().chain(method.jewel.iter().map(|jewel| &jewel.entry)).map(|it| &it.path);
    let runs =
        if method.command.is_empty() { Ok(()) } else { trainer::require(&core.root, "command", &method.command) };
    Finding::of(format!("method {}", method.id), runs.and_then(|()| files.try_for_each(compiles)), "It is ready.")
}

/// What the jewel's text asks for, and the workspace does not have.
fn jewel(core: &Core, method: &Method) -> Vec<Finding> {
    let Some(loaded) = jewels::on_disk(core, method) else { return Vec::new() };
    let (uses, manifest, mut problems) = (&loaded.sources.uses, core.manifest(), Vec::new());
    if uses.asks_a_model() && !uses.checks_for_a_model() {
        let names_one = !uses.models.is_empty() || manifest.models.iter().any(|it| uses.names.contains(&it.name));
        let names = uses.models.iter().map(String::as_str).chain((!names_one).then_some(DEFAULT_MODEL));
        problems
            .extend(names.filter(|name| !name.starts_with(TUNED)).filter_map(|name| manifest.model(Some(name)).err()));
    }
    if uses.asks_a_judge() {
        problems.extend(core.read(|db| db.settings()?.require(Use::Agents)).err());
        problems.extend(manifest.judge_named(None).err().filter(|_| manifest.judges.is_empty()));
    }
    let mut messages: Vec<String> = problems.into_iter().map(|error| error.message).collect();
    for tool in &uses.tools {
        match manifest.method(tool) {
            Err(unknown) => messages.push(unknown.message),
            Ok(tool) if !uses.has_input_schema && matches!(scripts::tool_parameters(core, &tool), Ok(None)) => {
                messages.push(scripts::unknown_parameters(&tool));
            }
            Ok(_) => {}
        }
    }
    messages.into_iter().map(|message| Finding::warning(&format!("jewel {}", method.id), message)).collect()
}

fn late_failures(core: &Core) -> Option<Finding> {
    let (count, latest) =
        core.read(|db| db.activity_since(scripts::LATE_FAILURE, core.now() - Span::days(7).0)).ok()??;
    let times = words::count(count, "time");
    Some(Finding::warning("waitUntil", format!("It failed {times} in the last 7 days. The latest actor {latest}")))
}
