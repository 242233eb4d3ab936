//! What is left of erased text outside the database's rows: in runs' data, the request log, encodings and free pages.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::domain::config::manifest::PRIVATE;
use crate::domain::error::{Error, Result};
use crate::domain::ids::ItemId;
use crate::domain::json::Json;
use crate::domain::tables::table::Table;
use crate::domain::time::Timestamp;
use crate::engine::handle::Core;
use crate::engine::{columns, workspace};
use crate::store::Db;
use crate::sys::{Partial, modes};

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Puts the file back with each line as `rewrite` makes it, or without the line.
fn rewrite_lines(path: &Path, rewrite: impl Fn(&Json) -> Option<Json>) -> Result<()> {
    let work = || -> io::Result<()> {
        let (partial, mut has_changed) = (Partial::new_in(path.parent().unwrap_or(path))?, false);
        let mut out = BufWriter::new(modes::create_private_file(&partial.path().join("lines"))?);
        for line in BufReader::new(std::fs::File::open(path)?).split(b'\n') {
            // A line that cannot be read may hold anything.
            let old = String::from_utf8(line?).ok().and_then(|line| Json::parse_request(&line).ok());
            let new = old.as_ref().and_then(&rewrite);
            has_changed |= old.is_none() || new != old;
            new.map_or(Ok(()), |line| writeln!(out, "{line}"))?;
        }
        out.flush()?;
        if has_changed { partial.publish_entry("lines", path) } else { Ok(()) }
    };
    if path.is_file() { work().map_err(|cause| Error::file("rewrite", path, &cause)) } else { Ok(()) }
}

/// Takes the pairs out of what training runs keep for grading. What they were trained on names no pair, so it goes whole.
pub fn remove_from_runs(core: &Core, pairs: &BTreeSet<ItemId>) -> Result<()> {
    let open: Vec<String> = core.read(|db| db.open_runs())?.iter().map(|(run, _)| run.id.to_string()).collect();
    let pair_of = |line: &Json| line.get("pair").or(line.get("id"))?.text().split(':').next()?.parse().ok();
    let runs = entries(&core.root.join(PRIVATE).join("models")).into_iter().flat_map(|method| entries(&method));
    for run in runs.filter(|run| !pairs.is_empty() && !open.iter().any(|id| run.ends_with(id))) {
        let job = run.join("job");
        for file in
            [run.join("cases.jsonl"), job.join("prompts.jsonl")].into_iter().chain(entries(&job.join("answers")))
        {
            rewrite_lines(&file, |line| pair_of(line).is_none_or(|pair| !pairs.contains(&pair)).then(|| line.clone()))?;
        }
        for file in [job.join("sft-train.jsonl"), job.join("preference.jsonl"), run.join("trainer.log")] {
            if file.exists() {
                std::fs::remove_file(&file).map_err(|cause| Error::file("remove", &file, &cause))?;
            }
        }
    }
    Ok(())
}

/// The request log does not say whose text a script printed, so all that was printed before `time` goes.
pub fn erase_log(core: &Core, time: Timestamp) -> Result<()> {
    let without_text = |line: &Json| {
        let mut entries = line.as_object()?.clone();
        if line.get("at").and_then(|at| at.to::<Timestamp>().ok()).is_none_or(|at| at < time) {
            entries.extend([("console".to_owned(), Json::Array(Vec::new())), ("error".to_owned(), Json::Null)]);
        }
        Some(Json::Object(entries))
    };
    let logs = core.root.join(PRIVATE).join("logs");
    ["requests.ndjson", "requests.1.ndjson"].iter().try_for_each(|name| rewrite_lines(&logs.join(name), without_text))
}

pub fn remove(core: &Core, logs_before: Timestamp) -> Result<()> {
    erase_log(core, logs_before)?;
    columns::delete_unused_vectors(core)?;
    core.store.compact()
}

/// The places that may hold the text, and that erasing leaves as they are.
pub fn out_of_reach(core: &Core, db: &Db, methods: &BTreeSet<String>, table: Option<&Table>) -> Result<Vec<String>> {
    let private = core.root.join(PRIVATE);
    let backups = db.backups()?.into_iter().filter(|path| Path::new(path).exists());
    let mut places: Vec<String> = backups.map(|path| format!("the backup in {path}")).collect();
    let names = entries(&private).into_iter().filter_map(|path| Some(path.file_name()?.to_str()?.to_owned()));
    places.extend(
        names
            .filter(|name| name.starts_with("replaced-"))
            .map(|name| format!("the database that a restore kept in {PRIVATE}/{name}")),
    );
    if workspace::database(&private, !core.options.dev).exists() {
        places.push(format!("the {} database", if core.options.dev { "live" } else { "--dev" }));
    }
    for method in methods {
        let runs = entries(&private.join("models").join(method))
            .into_iter()
            .filter_map(|run| Some(run.file_name()?.to_str()?.to_owned()));
        places.extend(runs.map(|run| format!("the model that run {run} trained for {method}")));
    }
    for column in table.map(|table| db.columns_with_models(table)).transpose()?.into_iter().flatten() {
        places.push(format!("the model that a proof of the column {column} has frozen"));
    }
    places.push("exports, copies of backups, and whatever was sent to a model or a webhook".into());
    Ok(places)
}
