//! The model hub's address, token and names, as its own clients take them from the environment.

use std::path::PathBuf;

use reqwest::blocking::RequestBuilder;

/// One that is empty counts as not set.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The user's folder for what can be fetched again.
pub fn cache_home() -> Option<PathBuf> {
    variable("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cache")))
}

/// The path in the first of these variables that is set, with a leading `~` for the home folder.
fn path_in(names: &[&str]) -> Option<PathBuf> {
    let path = PathBuf::from(names.iter().find_map(|name| variable(name))?);
    Some(path.strip_prefix("~").ok().zip(std::env::home_dir()).map_or(path.clone(), |(rest, home)| home.join(rest)))
}

fn home() -> Option<PathBuf> {
    path_in(&["HF_HOME"]).or_else(|| Some(cache_home()?.join("huggingface")))
}

/// Where the hub's files are kept.
pub fn cache() -> Option<PathBuf> {
    path_in(&["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"]).or_else(|| Some(home()?.join("hub")))
}

pub fn is_offline() -> bool {
    variable("HF_HUB_OFFLINE")
        .or(variable("TRANSFORMERS_OFFLINE"))
        .is_some_and(|value| crate::domain::tables::value::boolean(&value) == Some(true))
}

/// Whether it has the form `owner/model`.
pub fn is_name(name: &str) -> bool {
    let plain = |part: &str| {
        part.starts_with(char::is_alphanumeric) && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    name.split_once('/').is_some_and(|(owner, model)| plain(owner) && plain(model))
}

pub fn url(path: &str) -> String {
    format!("{}/{path}", variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".into()).trim_end_matches('/'))
}

/// With the token of the environment, or the one that `hf auth login` has saved.
pub fn signed(request: RequestBuilder) -> RequestBuilder {
    let saved = || std::fs::read_to_string(path_in(&["HF_TOKEN_PATH"]).or_else(|| Some(home()?.join("token")))?).ok();
    let token = variable("HF_TOKEN").or(variable("HUGGING_FACE_HUB_TOKEN")).or_else(saved).unwrap_or_default();
    if token.trim().is_empty() { request } else { request.bearer_auth(token.trim()) }
}
