//! The manifest's `[models]`: the chat models that TypeScript and judges can name.

use serde::Deserialize;
use toml::Spanned;
use url::Url;

use super::judge::{KeySource, check_url};
use super::manifest::Source;
use crate::domain::error::Result;
use crate::domain::json::{Json, Object};

pub const DEFAULT_MODEL: &str = "default";
/// The keys of a request that `extra` cannot set.
const RESERVED: [&str; 6] = ["model", "messages", "input", "system", "tools", "stream"];

names! {
    pub enum Api {
        /// Chat completions. A model that takes tools only through the Responses API is asked there.
        Openai = "openai",
        OpenaiResponses = "openai-responses",
        Anthropic = "anthropic",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ChatModel {
    /// Its entry's name.
    pub name: String,
    pub api: Api,
    pub base_url: Url,
    pub model: String,
    pub key: Option<KeySource>,
    pub max_tokens: Option<u64>,
    /// Added to the body of each request.
    pub extra: Object,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelSection {
    api: Spanned<Api>,
    model: String,
    base_url: Option<Spanned<String>>,
    key_env: Option<Spanned<String>>,
    key_command: Option<Spanned<Vec<String>>>,
    max_tokens: Option<u64>,
    extra: Option<Spanned<toml::Table>>,
}

impl ModelSection {
    pub fn check(self, name: String, source: Source) -> Result<ChatModel> {
        let api = *self.api.get_ref();
        let (own_url, own_key) = match api {
            Api::Openai | Api::OpenaiResponses => ("https://api.openai.com/v1", "OPENAI_API_KEY"),
            Api::Anthropic => ("https://api.anthropic.com", "ANTHROPIC_API_KEY"),
        };
        let (address, span) =
            self.base_url.as_ref().map_or((own_url, self.api.span()), |url| (url.get_ref(), url.span()));
        let base_url = check_url(address, true).map_err(|problem| source.mistake(span, problem))?;
        // A provider's key goes to that provider alone.
        let usual = (address.trim_end_matches('/') == own_url).then(|| KeySource::Env(own_key.into()));
        let key = KeySource::of(self.key_env, self.key_command, source)?.or(usual);
        let mut extra = Object::new();
        if let Some(table) = self.extra {
            if let Some(key) = table.get_ref().keys().find(|key| RESERVED.contains(&key.as_str())) {
                return Err(source.mistake(table.span(), format!("loupe sets `{key}` itself. Take it out of `extra`.")));
            }
            extra = Json::of(table.get_ref())?.as_object().cloned().unwrap_or_default();
        }
        Ok(ChatModel { name, api, base_url, model: self.model, key, max_tokens: self.max_tokens, extra })
    }
}
