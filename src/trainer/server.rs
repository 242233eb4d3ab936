//! Getting an adapter served: by a server that is started on demand, or by a vLLM server that runs already.

use std::fs::{File, TryLockError};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE};
use url::Url;

use super::process::last_words;
use crate::domain::config::chat_model::ChatModel;
use crate::domain::error::{Code, Error, Result};
use crate::domain::json::Json;
use crate::domain::training::tuning::Tuning;
use crate::net;
use crate::sys::{disk, processes};

/// Runs a server until its address file, `$0`, has gone or has not been touched for ten minutes. It outlives a
/// command, which would otherwise pay for a start each time. Its input is a locked file, which shows that it runs.
const SUPERVISOR: &str = r#"
"$@" &
server=$!
while kill -0 $server && [ -n "$(find "$0" -mmin -10)" ]; do sleep 1 </dev/null; done 2>/dev/null
kill $server 2>/dev/null
"#;

/// The address of the server called `name`, once it answers. If none runs, `start` makes its command, given a port.
pub fn serve(folder: &Path, name: &str, start: impl FnOnce(u16) -> Result<Command>, deadline: Instant) -> Result<Url> {
    super::require_shell()?;
    let [starting, alive, address, log] =
        ["turn", "lock", "url", "log"].map(|kind| folder.join(format!("{name}.{kind}")));
    let failed = |cause: std::io::Error| Error::file("write", folder, &cause);
    let is_running =
        || File::open(&alive).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)));
    let starting = std::fs::create_dir_all(folder).and_then(|()| disk::lock(&starting)).map_err(failed)?;
    if is_running() {
        File::options()
            .append(true)
            .open(&address)
            .and_then(|file| file.set_modified(SystemTime::now()))
            .map_err(failed)?;
    } else {
        let port = TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).map_err(failed)?.port();
        supervise(&start(port)?, port, [&alive, &address, &log]).map_err(failed)?;
    }
    let url = std::fs::read_to_string(&address).map_err(failed)?;
    let url: Url = url.parse().map_err(|_| Error::internal(format!("{} is damaged. Delete it.", address.display())))?;
    drop(starting);
    let (client, health) =
        (net::client(&url, Some(Duration::from_secs(5)))?, format!("{}/health", url.origin().ascii_serialization()));
    // llama.cpp answers 503 while it loads, and a server with no such route answers 404 once it is up.
    while !client.get(&health).send().is_ok_and(|reply| reply.status().as_u16() != 503) {
        if !is_running() {
            return Err(Error::new(
                Code::ProviderUnavailable,
                format!("The tuned model's server stopped.{}", last_words(&log)),
            ));
        }
        if Instant::now() + Duration::from_secs(1) > deadline {
            return Err(Error::new(
                Code::Timeout,
                "The tuned model's server is still starting. Try again in a minute.",
            ));
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    Ok(url)
}

fn supervise(server: &Command, port: u16, [alive, address, log]: [&Path; 3]) -> std::io::Result<()> {
    let (lock, log) = (disk::lock(alive)?, File::create(log)?);
    std::fs::write(address, format!("http://127.0.0.1:{port}/v1"))?;
    let mut supervisor = Command::new("sh");
    supervisor
        .args(["-c", SUPERVISOR])
        .arg(address)
        .arg(server.get_program())
        .args(server.get_args())
        .env_remove("LOUPE_TOKEN");
    if let Some(folder) = server.get_current_dir() {
        supervisor.current_dir(folder);
    }
    supervisor.stdin(Stdio::from(lock)).stdout(log.try_clone()?).stderr(log);
    let mut supervisor = processes::in_own_group(&mut supervisor).spawn()?;
    std::thread::spawn(move || supervisor.wait());
    Ok(())
}

/// Has the server load the adapter as `server.model`, unless it has already.
pub fn load_into_vllm(
    server: &ChatModel,
    root: &Path,
    adapter: &Path,
    tuning: &Tuning,
    deadline: Instant,
) -> Result<()> {
    let whose = format!("The vLLM server '{}'", server.name);
    let key = server.key.as_ref().map(|source| net::authorization(&whose, source, root)).transpose()?;
    let client = net::client(&server.base_url, Some(deadline.saturating_duration_since(Instant::now())))?;
    let send = |request: reqwest::blocking::RequestBuilder| {
        let reply =
            key.iter().fold(request, |request, key| request.header(AUTHORIZATION, key)).send().map_err(|cause| {
                Error::new(
                    Code::ProviderUnavailable,
                    format!("{whose} cannot be reached: {}.", net::root_cause(&cause.without_url())),
                )
            })?;
        Ok::<_, Error>((reply.status(), net::body(reply).unwrap_or_default()))
    };
    let base = server.base_url.as_str().trim_end_matches('/');
    let is_loaded = || {
        let listed: Json = send(client.get(format!("{base}/models")))?.1.parse().unwrap_or_default();
        let models = listed.get("data").and_then(Json::as_array).unwrap_or_default();
        Ok::<_, Error>(models.iter().any(|model| model.get("id").and_then(Json::as_str) == Some(&server.model)))
    };
    if tuning.base.to_lowercase().contains("qwen3.5") {
        let about: Json =
            send(client.get(format!("{}/version", base.trim_end_matches("/v1"))))?.1.parse().unwrap_or_default();
        if let Some(version) = about.get("version").and_then(Json::as_str).filter(|it| ignores_qwen_adapters(it)) {
            let message = format!(
                "{whose} runs vLLM {}, which loads a Qwen3.5 adapter and then answers with the base model. Upgrade it \
                 to 0.33 or later.",
                crate::domain::text::words::excerpt(version)
            );
            return Err(Error::new(Code::ProviderRejected, message));
        }
    }
    if is_loaded()? {
        return Ok(());
    }
    let body = Json::object([
        ("lora_name", server.model.as_str().into()),
        ("lora_path", adapter.display().to_string().into()),
    ]);
    let (status, _) = send(
        client
            .post(format!("{base}/load_lora_adapter"))
            .header(CONTENT_TYPE, "application/json")
            .body(body.to_string()),
    )?;
    // Another run may have loaded it meanwhile.
    if status.is_success() || is_loaded()? {
        return Ok(());
    }
    // The flag takes only certain sizes, and is 16 by default.
    let rank = tuning.rank.next_power_of_two();
    let rank = if rank > 16 { format!(" --max-lora-rank {rank},") } else { String::new() };
    let message = format!(
        "{whose} did not load the adapter (HTTP {}). It needs the same base, --enable-lora,{rank} \
         VLLM_ALLOW_RUNTIME_LORA_UPDATING=True, and to read {}. For tools it also needs --enable-auto-tool-choice and \
         a --tool-call-parser.",
        status.as_u16(),
        adapter.display()
    );
    Err(Error::new(Code::ProviderRejected, message))
}

/// Before 0.33, vLLM matched none of such an adapter's modules, and said nothing (vllm-project/vllm#39369).
fn ignores_qwen_adapters(version: &str) -> bool {
    let mut numbers = version.split('.').map(|part| part.parse::<u32>().ok());
    matches!((numbers.next(), numbers.next()), (Some(Some(0)), Some(Some(..33))))
}
