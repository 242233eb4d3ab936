//! The manifest's `[judge]` and `[judges.NAME]` sections, and the rules for a hosted judge's address.

use std::net::IpAddr;

use serde::Deserialize;
use toml::Spanned;
use url::{Host, Url};

use super::chat_model::ChatModel;
use super::manifest::Source;
use crate::domain::error::Result;
use crate::domain::json::Json;
use crate::domain::text::words;
use crate::domain::training::tuning::TUNED;

/// The name by which `[judge]` itself can be chosen.
pub const DEFAULT_JUDGE: &str = "default";
pub const DEFAULT_ENCODER: &str = "sentence-transformers/all-MiniLM-L6-v2";
pub const MULTILINGUAL_ENCODER: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";
/// The `model` that makes the built-in judge work from character n-grams alone, with no download.
pub const NO_ENCODER: &str = "ngrams";

names! {
    /// Who runs the judge. `local` is the built-in one.
    #[non_exhaustive]
    pub enum Provider {
        Local = "local",
        Typesafe = "typesafe",
        Openrouter = "openrouter",
        Vercel = "vercel",
        Custom = "custom",
        Chat = "chat",
        Openai = "openai",
    }
}

impl Provider {
    pub(crate) fn is_built_in(self) -> bool {
        self == Self::Local
    }
}

/// Other code asks its methods what a judge can do. Only the engine's registry matches on its variants.
#[derive(Clone, Debug, PartialEq)]
pub enum JudgeConfig {
    Local { encoder: String },
    Hosted(Box<HostedConfig>),
    Chat(Box<ChatModel>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct HostedConfig {
    /// Its heading in the manifest, as in `[judges.fast]`.
    pub section: String,
    pub provider: Provider,
    pub model: String,
    pub base_url: Url,
    /// `None` for a server of the user's own that takes no key.
    pub key: Option<KeySource>,
    pub allow_private: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum KeySource {
    Env(String),
    Command(Vec<String>),
}

impl KeySource {
    /// Completes "the key …". A name with small letters is left out, in case the key itself was written there.
    pub fn words(&self) -> String {
        match self {
            Self::Env(name) if name.chars().any(char::is_lowercase) => "that key_env names".into(),
            Self::Env(name) => format!("in {name}"),
            Self::Command(_) => "that key_command gave".into(),
        }
    }

    /// From a section's `key_env` and `key_command`.
    pub(super) fn of(
        variable: Option<Spanned<String>>,
        command: Option<Spanned<Vec<String>>>,
        source: Source,
    ) -> Result<Option<Self>> {
        match (variable, command) {
            (Some(_), Some(command)) => Err(source.mistake(command.span(), "set key_env or this, not both.")),
            (Some(name), None) if !is_variable_name(name.get_ref()) => {
                let problem = "it must be the name of an environment variable, such as \"JUDGE_KEY\", not the key.";
                Err(source.mistake(name.span(), problem))
            }
            (Some(name), None) => Ok(Some(Self::Env(name.into_inner()))),
            (None, command) => Ok(source.command(command)?.map(Self::Command)),
        }
    }
}

impl JudgeConfig {
    pub fn provider(&self) -> Provider {
        match self {
            Self::Local { .. } => Provider::Local,
            Self::Hosted(hosted) => hosted.provider,
            Self::Chat(_) => Provider::Chat,
        }
    }

    pub fn model(&self) -> &str {
        match self {
            Self::Local { encoder } => encoder,
            Self::Hosted(hosted) => &hosted.model,
            Self::Chat(chat) => &chat.model,
        }
    }

    /// What its proofs and stored answers belong to. Two servers can give one name to different models, and `extra`
    /// can change what a model says, so a chat judge is known by those too.
    pub fn identity(&self) -> String {
        let Self::Chat(chat) = self else { return self.model().to_owned() };
        let settings = words::hex(&words::sha256(&Json::Object(chat.extra.clone()).canonical())[..4]);
        format!("{} at {} ({settings})", chat.model, chat.base_url)
    }

    /// The encoder of a judge that runs on this machine.
    pub fn encoder(&self) -> Option<&str> {
        if let Self::Local { encoder } = self { Some(encoder) } else { None }
    }

    pub fn key(&self) -> Option<&KeySource> {
        match self {
            Self::Local { .. } => None,
            Self::Hosted(hosted) => hosted.key.as_ref(),
            Self::Chat(chat) => chat.key.as_ref(),
        }
    }

    /// Whether its requests count against the daily cap, as those of every `Judge` do.
    pub fn is_metered(&self) -> bool {
        self.encoder().is_none()
    }

    /// Whether a column on it has a plain threshold by default, and a refill asks it again. Other judges' columns have
    /// an error bound, and a refill reuses their stored answers.
    pub fn speaks_systemone(&self) -> bool {
        matches!(self, Self::Hosted(hosted) if hosted.provider != Provider::Openai)
    }

    /// Whether it can weigh an action against a task, as the guardrail needs. The built-in judge only sorts text.
    pub fn can_screen_actions(&self) -> bool {
        self.encoder().is_none()
    }

    /// Who gets the text that it is asked about, in words.
    pub fn recipient(&self) -> String {
        let address = match self {
            Self::Local { .. } => return "the built-in judge, on the workspace's machine".into(),
            Self::Hosted(hosted) => &hosted.base_url,
            Self::Chat(chat) => &chat.base_url,
        };
        format!("{} at {}", self.model(), address.origin().ascii_serialization())
    }

    /// What people should know if the provider can change the model behind its name.
    pub fn moving_name_warning(&self) -> Option<String> {
        let model = self.model();
        (self.is_metered() && is_moving_name(model)).then(|| {
            format!(
                "'{model}' is a moving name: its provider can change the model behind it. A threshold may then stop \
                 fitting, and a certificate covers later rows only if replies name a fixed version. Name one in loupe.toml."
            )
        })
    }
}

/// Whether providers point this name at a newer model from time to time.
pub fn is_moving_name(model: &str) -> bool {
    let name = model.to_lowercase();
    name.ends_with("latest") || name.ends_with("preview") || name.rsplit('/').next() == Some("jev")
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JudgeSection {
    provider: Spanned<Provider>,
    model: Option<Spanned<String>>,
    base_url: Option<Spanned<String>>,
    key_env: Option<Spanned<String>>,
    key_command: Option<Spanned<Vec<String>>>,
    #[serde(default)]
    allow_private: bool,
}

impl JudgeSection {
    /// `section` is its heading, and `models` are the manifest's chat models.
    pub fn check(self, section: String, models: &[ChatModel], source: Source) -> Result<JudgeConfig> {
        let provider = *self.provider.get_ref();
        let missing = |problem: &str| source.mistake(self.provider.span(), problem);
        let preset = match provider {
            Provider::Local => return self.local(source),
            Provider::Chat => return self.chat(models, source),
            Provider::Openai => Some(("https://api.openai.com/v1", "OPENAI_API_KEY")),
            Provider::Typesafe => Some(("https://api.typesafe.ai", "TYPESAFE_API_KEY")),
            Provider::Openrouter => Some(("https://openrouter.ai/api", "OPENROUTER_API_KEY")),
            Provider::Vercel => Some(("https://ai-gateway.vercel.sh/typesafe", "AI_GATEWAY_API_KEY")),
            Provider::Custom => None,
        };
        let example = if provider == Provider::Openai { "gpt-6-luna" } else { "jev-1.13.0" };
        let model =
            self.model.ok_or_else(|| missing(&format!("a hosted judge needs a `model`, such as \"{example}\".")))?;
        let name = model.get_ref().trim();
        if name.is_empty() || name.to_lowercase().ends_with("latest") {
            let problem = format!(
                "the model must be pinned, since thresholds hold for one model only and `latest` moves. Name a \
                 version, such as \"{example}\"."
            );
            return Err(source.mistake(model.span(), problem));
        }
        let (address, span) = match (&self.base_url, preset) {
            (Some(url), _) => (url.get_ref().as_str(), url.span()),
            (None, Some((url, _))) => (url, self.provider.span()),
            (None, None) => return Err(missing("a custom judge needs a `base_url`.")),
        };
        let base_url = check_url(address, self.allow_private).map_err(|problem| source.mistake(span, problem))?;
        let usual = preset.map(|(_, variable)| KeySource::Env(variable.into()));
        let key = KeySource::of(self.key_env, self.key_command, source)?.or(usual);
        let allow_private = self.allow_private;
        Ok(JudgeConfig::Hosted(Box::new(HostedConfig {
            section,
            provider,
            model: name.into(),
            base_url,
            key,
            allow_private,
        })))
    }

    /// The first line that gives an address or a key.
    fn connection_line(&self) -> Option<std::ops::Range<usize>> {
        let text = self.base_url.as_ref().or(self.key_env.as_ref());
        text.map(Spanned::span).or(self.key_command.as_ref().map(Spanned::span))
    }

    fn local(self, source: Source) -> Result<JudgeConfig> {
        match self.connection_line() {
            Some(span) => Err(source.mistake(span, "the local judge takes no address or key. Remove this line.")),
            None => Ok(JudgeConfig::Local { encoder: self.model.map_or(DEFAULT_ENCODER.into(), Spanned::into_inner) }),
        }
    }

    fn chat(self, models: &[ChatModel], source: Source) -> Result<JudgeConfig> {
        if let Some(span) = self.connection_line() {
            return Err(source.mistake(span, "a chat judge's address and key go in its entry under [models]."));
        }
        let Some(name) = &self.model else {
            let problem = "a chat judge needs a `model`, which is the NAME of an entry [models.NAME].";
            return Err(source.mistake(self.provider.span(), problem));
        };
        match models.iter().find(|entry| entry.name == *name.get_ref()) {
            Some(entry) if entry.model.starts_with(TUNED) => {
                Err(source.mistake(name.span(), "a tuned model is trained for its method, and cannot be a judge."))
            }
            Some(entry) => Ok(JudgeConfig::Chat(Box::new(entry.clone()))),
            None => {
                let nearest = words::nearest(name.get_ref(), models.iter().map(|entry| entry.name.as_str()));
                let problem = format!(
                    "it has to be the NAME of an entry [models.NAME], which has the api, base_url and model.{nearest}"
                );
                Err(source.mistake(name.span(), problem))
            }
        }
    }
}

pub(super) fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

pub(super) fn check_url(address: &str, allow_private: bool) -> Result<Url, &'static str> {
    let url = Url::parse(address).map_err(|_| "it is not a URL. Write it as \"https://judge.example.com\".")?;
    let private = match url.host() {
        Some(Host::Ipv4(ip)) => !is_public(ip.into()),
        Some(Host::Ipv6(ip)) => !is_public(ip.into()),
        _ => false,
    };
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() || url.fragment().is_some() {
        Err("it must have no credentials, query or fragment. The key comes from key_env or key_command.")
    } else if url.scheme() != "https" && !(allow_private && url.scheme() == "http") {
        Err("it must start with https://. For a server of your own, set allow_private = true.")
    } else if private && !allow_private {
        Err("it is a private or reserved address. For a server of your own, set allow_private = true.")
    } else {
        Ok(url)
    }
}

/// Whether an address is outside IANA's special-purpose ranges.
pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(ip) => !matches!(
            ip.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 168, ..]
                | [192, 0, 0 | 2, _]
                | [192, 88, 99, _]
                | [198, 18 | 19, ..]
                | [198, 51, 100, _]
                | [203, 0, 113, _]
        ),
        IpAddr::V6(ip) => match ip.segments() {
            // NAT64 carries an IPv4 address, which decides.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] => {
                is_public(IpAddr::V4((u32::from(high) << 16 | u32::from(low)).into()))
            }
            [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x2002, ..] | [0x3fff, 0..=0xfff, ..] => false,
            [first, ..] => (0x2000..=0x3fff).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_and_reserved_addresses_are_told_from_public_ones() {
        let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.0.9 172.31.0.1 192.168.1.1 198.18.0.1 224.0.0.1 \
                       255.255.255.255 :: ::1 ::ffff:127.0.0.1 64:ff9b::a00:1 fd00::1 fe80::1 2001:db8::1 2002:7f00:1::";
        for address in private.split_whitespace() {
            assert!(!is_public(address.parse().unwrap()), "{address}");
        }
        for address in ["1.1.1.1", "172.32.0.1", "100.128.0.1", "2606:4700::1", "64:ff9b::101:101"] {
            assert!(is_public(address.parse().unwrap()), "{address}");
        }
    }
}
