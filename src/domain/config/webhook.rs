//! The manifest's `[[webhooks]]`, and the signature that Standard Webhooks specifies.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use serde::Deserialize;
use toml::Spanned;
use url::Url;

use super::judge::is_variable_name;
use super::manifest::Source;
use crate::domain::error::{Error, Result};
use crate::domain::event::Happening;

#[derive(Clone, Debug, PartialEq)]
pub struct Webhook {
    /// Its own, or else its origin, with its number if another has the same.
    pub name: String,
    pub url: Url,
    pub secret_env: String,
    pub events: Vec<Happening>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WebhookSection {
    name: Option<String>,
    url: Spanned<String>,
    secret_env: Spanned<String>,
    events: Option<Vec<Happening>>,
}

impl WebhookSection {
    pub fn check_all(sections: Vec<Self>, source: Source) -> Result<Vec<Webhook>> {
        let mut webhooks: Vec<Webhook> = Vec::new();
        for Self { name, url: address, secret_env, events } in sections {
            let wrong = |problem: &str| source.mistake(address.span(), problem);
            let url = Url::parse(address.get_ref()).ok().filter(|url| ["https", "http"].contains(&url.scheme()));
            let url = url.ok_or_else(|| wrong("it is not a URL. Write it as \"https://example.com/hooks/loupe\"."))?;
            if webhooks.iter().any(|earlier| earlier.url == url) {
                return Err(wrong("this URL is listed twice. Give one entry all of its events."));
            }
            if !is_variable_name(secret_env.get_ref()) || secret_env.get_ref().starts_with(PREFIX) {
                let problem =
                    "it must be the name of an environment variable, such as \"HOOK_SECRET\", not the secret.";
                return Err(source.mistake(secret_env.span(), problem));
            }
            let events = events.unwrap_or_else(|| Happening::OF_ITEMS_AND_CARDS.to_vec());
            let origin = url.origin().ascii_serialization();
            let name = name.unwrap_or_else(|| match webhooks.iter().filter(|it| it.receiver() == origin).count() {
                0 => origin,
                earlier => format!("{origin} ({})", earlier + 1),
            });
            webhooks.push(Webhook { name, url, secret_env: secret_env.into_inner(), events });
        }
        Ok(webhooks)
    }
}

const PREFIX: &str = "whsec_";

pub struct Signer(Hmac<sha2::Sha256>);

impl Webhook {
    /// The receiver's origin. The rest of a URL is often a secret.
    pub fn receiver(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    /// `secret` is the value of the variable that `secret_env` names.
    pub fn signer(&self, secret: Option<&str>) -> Result<Signer> {
        let encoded = secret.map(|secret| secret.trim().trim_start_matches(PREFIX).trim_end_matches('='));
        let key = encoded.and_then(|encoded| STANDARD_NO_PAD.decode(encoded).ok()).filter(|key| !key.is_empty());
        key.and_then(|key| Hmac::new_from_slice(&key).ok()).map(Signer).ok_or_else(|| {
            Error::invalid(format!(
                "{} {}, so messages for {} wait. Set it to {PREFIX} and the output of `openssl rand -base64 32`.",
                self.secret_env,
                if secret.is_some() { "is not in base64" } else { "is not set" },
                self.name
            ))
        })
    }
}

impl Signer {
    /// The value of the header `webhook-signature`.
    pub fn sign(&self, id: &str, seconds: i64, body: &str) -> String {
        let mac = self.0.clone().chain_update(format!("{id}.{seconds}.")).chain_update(body);
        format!("v1,{}", STANDARD.encode(mac.finalize().into_bytes()))
    }
}
