//! Finds an encoder's files: in a folder, in the Hugging Face cache, or on the hub, fetched once into that cache.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::StatusCode;
use reqwest::blocking::{Client, Response};
use sha2::{Digest, Sha256};

use super::encoding::SETTINGS_FILES;
use crate::domain::config::judge::DEFAULT_ENCODER;
use crate::domain::text::words;
use crate::net::hub::{self, signed};

const MODEL: &str = "onnx/model.onnx";
const TOKENIZER: &str = "tokenizer.json";

pub struct Files {
    pub model: PathBuf,
    pub tokenizer: PathBuf,
    /// The folder that has whichever of the `SETTINGS_FILES` the model has.
    pub settings: PathBuf,
}

/// Called with the bytes fetched so far and their total.
pub type OnProgress<'a> = &'a dyn Fn(u64, u64);

fn in_folder(folder: &Path) -> Option<Files> {
    let model = [MODEL, "model.onnx"].map(|file| folder.join(file)).into_iter().find(|file| file.is_file())?;
    Some(Files { model, tokenizer: folder.join(TOKENIZER), settings: folder.into() })
        .filter(|files| files.tokenizer.is_file())
}

/// `name` is a folder, from `workspace`, or a repository on the hub. The error says why it cannot be had.
pub fn find(name: &str, workspace: &Path, progress: OnProgress) -> Result<Files, String> {
    let folder = workspace.join(name);
    if folder.is_dir() {
        return in_folder(&folder).ok_or(format!("the folder needs a {TOKENIZER} and a model.onnx"));
    }
    if !hub::is_name(name) {
        return Err("it is neither a folder nor a hub name such as owner/model".into());
    }
    let repositories = Repository::all(name)?;
    if let Some(files) = repositories.iter().find_map(Repository::cached) {
        // Version 0.1.0 fetched no settings. The default encoder's are those that loupe assumes, so it needs no network.
        if !hub::is_offline() && name != DEFAULT_ENCODER {
            repositories[0].fetch_settings(&files.settings).unwrap_or_else(|_| tracing::warn!("no encoder settings"));
        }
        return Ok(files);
    }
    if hub::is_offline() {
        return Err("it is not on disk, and HF_HUB_OFFLINE is set".into());
    }
    for repository in &repositories {
        if let Some(files) = repository.fetch(&repositories[0], progress)? {
            return Ok(files);
        }
    }
    Err(format!("the hub has no {MODEL} and {TOKENIZER} under that name"))
}

/// What [`find`] would give, if it needs no download.
pub fn on_disk(name: &str, workspace: &Path) -> Option<Files> {
    in_folder(&workspace.join(name)).or_else(|| Repository::all(name).ok()?.iter().find_map(Repository::cached))
}

struct Repository {
    name: String,
    folder: PathBuf,
}

impl Repository {
    fn all(name: &str) -> Result<Vec<Self>, String> {
        // Xenova publishes ONNX exports of the sentence-transformers models, for those that have none themselves.
        let export = name.strip_prefix("sentence-transformers/").map(|model| format!("Xenova/{model}"));
        [Some(name.to_owned()), export].into_iter().flatten().map(Self::new).collect()
    }

    fn new(name: String) -> Result<Self, String> {
        let cache = hub::cache().ok_or("there is no home folder to keep it in; set HF_HOME")?;
        Ok(Self { folder: cache.join(format!("models--{}", name.replace('/', "--"))), name })
    }

    fn cached(&self) -> Option<Files> {
        let commit = std::fs::read_to_string(self.folder.join("refs/main")).ok()?;
        in_folder(&self.folder.join("snapshots").join(commit.trim()))
    }

    fn url(&self, revision: &str, file: &str) -> String {
        hub::url(&format!("{}/resolve/{revision}/{file}", self.name))
    }

    /// The hub's own reply, which has the commit and the file's hash. The store that it redirects to has neither.
    fn ask_about(&self, file: &str) -> Result<Response, String> {
        let client = client(reqwest::redirect::Policy::none())?;
        let mut reply = signed(client.head(self.url("main", file))).send().map_err(unreachable)?;
        let own = reply.url().origin();
        // A model that was renamed redirects, and so does a mirror that lacks it.
        for _ in 0..5 {
            let is_on_the_way = reply.status().is_redirection() && !reply.headers().contains_key("x-linked-etag");
            let location = reply.headers().get("location").and_then(|to| reply.url().join(to.to_str().ok()?).ok());
            let Some(next) = location.filter(|_| is_on_the_way) else { break };
            let request = if next.origin() == own { signed(client.head(next)) } else { client.head(next) };
            reply = request.send().map_err(unreachable)?;
        }
        Ok(reply)
    }

    /// Puts its settings files in `folder`, once. An export may lack them, so they come from the model that was named.
    fn fetch_settings(&self, folder: &Path) -> Result<(), String> {
        let done = folder.join(".loupe-has-settings");
        if done.exists() {
            return Ok(());
        }
        for file in SETTINGS_FILES.into_iter().filter(|file| !folder.join(file).is_file()) {
            let request = signed(client(reqwest::redirect::Policy::default())?.get(self.url("main", file)));
            let response = request.send().map_err(unreachable)?;
            if !matches!(response.status(), StatusCode::NOT_FOUND | StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
                let text = response.error_for_status().and_then(Response::text).map_err(unreachable)?;
                write_whole(&folder.join(file), &text).map_err(unwritable)?;
            }
        }
        write_whole(&done, "").map_err(unwritable)
    }

    /// `None` if the hub does not have it. `named` has its settings.
    fn fetch(&self, named: &Self, progress: OnProgress) -> Result<Option<Files>, String> {
        let head = self.ask_about(MODEL)?;
        match head.status() {
            StatusCode::NOT_FOUND | StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => return Ok(None),
            status if status.is_client_error() || status.is_server_error() => {
                return Err(format!("the hub answered {status}"));
            }
            _ => {}
        }
        let hex = |name: &str, length: usize| {
            let value = head.headers().get(name)?.to_str().ok()?.trim_matches('"');
            (value.len() == length && value.chars().all(|c| c.is_ascii_hexdigit())).then(|| value.to_owned())
        };
        let commit = hex("x-repo-commit", 40).ok_or("the hub's reply names no commit")?;
        self.download(TOKENIZER, &commit, None, &|_, _| ())?;
        self.download(MODEL, &commit, hex("x-linked-etag", 64).or(hex("etag", 64)), progress)?;
        let snapshot = self.folder.join("snapshots").join(&commit);
        named.fetch_settings(&snapshot)?;
        write_whole(&self.folder.join("refs/main"), &commit).map_err(unwritable)?;
        Ok(in_folder(&snapshot))
    }

    /// The file appears whole or not at all.
    fn download(&self, file: &str, commit: &str, sha256: Option<String>, progress: OnProgress) -> Result<(), String> {
        let path = self.folder.join("snapshots").join(commit).join(file);
        let folder = path.parent().unwrap_or(&self.folder);
        std::fs::create_dir_all(folder).map_err(unwritable)?;
        // The lock makes a second process wait for this download, and the fixed name leaves no litter after a kill.
        let partial = path.with_extension("incomplete");
        let lock = std::fs::File::create(path.with_extension("lock")).map_err(unwritable)?;
        lock.lock().map_err(unwritable)?;
        if path.is_file() {
            return Ok(());
        }
        let request = signed(client(reqwest::redirect::Policy::default())?.get(self.url(commit, file)));
        let mut response = request.send().and_then(|response| response.error_for_status()).map_err(unreachable)?;
        let mut out = std::fs::File::create(&partial).map_err(unwritable)?;
        let (total, mut done, mut hash, mut chunk) =
            (response.content_length().unwrap_or(0), 0, Sha256::new(), vec![0; 1 << 16]);
        while let length @ 1.. =
            response.read(&mut chunk).map_err(|cause| format!("the download broke off ({cause})"))?
        {
            out.write_all(&chunk[..length]).map_err(unwritable)?;
            hash.update(&chunk[..length]);
            done += length as u64;
            progress(done, total);
        }
        if sha256.is_some_and(|expected| expected != words::hex(&hash.finalize())) {
            return Err("the download does not match its checksum".into());
        }
        out.sync_all().and_then(|()| std::fs::rename(&partial, &path)).map_err(unwritable)
    }
}

/// Another process may read the file at any moment, and must not find it empty.
fn write_whole(path: &Path, text: &str) -> std::io::Result<()> {
    std::fs::create_dir_all(path.parent().unwrap_or(path))?;
    let partial = path.with_extension(format!("{:x}.incomplete", fastrand::u64(..)));
    std::fs::write(&partial, text)?;
    std::fs::rename(partial, path)
}

/// The blocking client's timeout is for each read, so a slow download goes on and a stalled one does not.
fn client(redirects: reqwest::redirect::Policy) -> Result<Client, String> {
    let client = Client::builder().redirect(redirects).user_agent(concat!("loupe/", env!("CARGO_PKG_VERSION")));
    client.connect_timeout(Duration::from_secs(8)).timeout(Duration::from_secs(60)).build().map_err(unreachable)
}

fn unreachable(cause: reqwest::Error) -> String {
    cause.status().map_or("the model hub cannot be reached".into(), |status| format!("the hub answered {status}"))
}

fn unwritable(cause: std::io::Error) -> String {
    format!("the model cache cannot be written ({cause})")
}
