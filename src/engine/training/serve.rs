//! From a model's name to a server that answers for it.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use super::folder::{self, SERVING};
use crate::domain::config::chat_model::{Api, ChatModel};
use crate::domain::config::manifest::Manifest;
use crate::domain::error::{Code, Error, Result};
use crate::domain::json::{Json, Object};
use crate::domain::text::words;
use crate::domain::training::run::TrainingRun;
use crate::domain::training::tuning::TUNED;
use crate::engine::handle::Core;
use crate::trainer::{self, Environment};

pub(super) fn tuned_name(core: &Core, manifest: &Manifest, method: &str) -> String {
    format!("{TUNED}{}/{method}", core.name(manifest))
}

/// With the name for its traces. A tuned name may also be an entry's `model`.
pub fn find_model(
    core: &Core,
    manifest: &Manifest,
    name: Option<&str>,
    deadline: Instant,
) -> Result<(ChatModel, String)> {
    let name = match (name.filter(|name| name.starts_with(TUNED)), manifest.model(name)) {
        (Some(name), _) => name,
        (None, Ok(entry)) if entry.model.starts_with(TUNED) => &entry.model,
        (None, entry) => return entry.map(|entry| (entry.clone(), entry.model.clone())),
    };
    let method = manifest.method(name.rsplit('/').next().unwrap_or_default())?;
    let own = tuned_name(core, manifest, &method.id);
    if name != own {
        return Err(Error::not_found(format!(
            "'{}' is of another workspace. This one's is '{own}'.",
            words::excerpt(name)
        )));
    }
    // Runs are in the live database, and `--dev` is where a tuned model is tried first.
    let live = core.options.dev.then(|| core.live_store()).transpose()?;
    let run = live.as_ref().unwrap_or(&core.store).read(|db| db.run_in_use(&method.id))?;
    let untrained = || {
        Error::new(Code::Disabled, format!("{own} has no complete run yet. Make one: loupe jewels train {}", method.id))
    };
    let (adapter, run) =
        run.and_then(|run| Some((core.root.join(run.adapter.as_ref()?), run))).ok_or_else(untrained)?;
    let served = format!("{}-{}-{}", method.id, run.id, adapter.file_name().unwrap_or_default().display());
    let (tuning, label) = (method.tuning.clone().unwrap_or_default(), format!("{own} (run {})", run.id));
    if let Some(entry) = &tuning.vllm {
        let entry = manifest.model(Some(entry))?.clone();
        let extra = as_graded().into_iter().chain(entry.extra).collect();
        let server = ChatModel { model: served, extra, ..entry };
        return trainer::load_into_vllm(&server, &core.root, &adapter, &run.tuning, deadline).map(|()| (server, label));
    }
    let home = core.root.join(folder::of_run(&run)).join(SERVING);
    let start = |port: u16| match &tuning.serve_command {
        Some(arguments) => {
            own_server(core, arguments, &run, [&adapter.display().to_string(), &served, &port.to_string()])
        }
        None => usual_server(&home, [&adapter.display().to_string(), &served, &port.to_string()]),
    };
    let base_url = trainer::serve(&home, &served, start, deadline)?;
    Ok((
        ChatModel {
            name: own,
            api: Api::Openai,
            base_url,
            model: served,
            key: None,
            max_tokens: None,
            extra: as_graded(),
        },
        label,
    ))
}

/// A run is graded on greedy answers with no thinking, so it is served that way too.
fn as_graded() -> Object {
    let no_thinking = Json::object([("enable_thinking", false.into())]);
    [("temperature".to_owned(), 0.into()), ("chat_template_kwargs".to_owned(), no_thinking)].into()
}

fn own_server(
    core: &Core,
    arguments: &[String],
    run: &TrainingRun,
    [adapter, name, port]: [&str; 3],
) -> Result<Command> {
    let values = [("{base}", run.tuning.base.as_str()), ("{name}", name), ("{port}", port), ("{adapter}", adapter)];
    let filled =
        |argument: &String| values.iter().fold(argument.clone(), |text, (place, value)| text.replace(place, value));
    trainer::require(&core.root, "serve_command", arguments)?;
    Ok(trainer::command(&core.root, &arguments.iter().map(filled).collect::<Vec<_>>()))
}

fn usual_server(home: &Path, arguments: [&str; 3]) -> Result<Command> {
    let environment = Environment::find()?;
    if !environment.is_ready() {
        let message = "Nothing here can serve the tuned model, since it was trained elsewhere. Under [methods.tuning], set \
                       serve_command or vllm.";
        return Err(Error::new(Code::Disabled, message));
    }
    folder::write(&home.join("serve.py"), trainer::SERVE_SCRIPT)?;
    let mut command = Command::new(environment.python());
    command.arg("serve.py").args(arguments).current_dir(home);
    Ok(command)
}
