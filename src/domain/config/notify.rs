//! The manifest's `[[notify]]` and `public_url`.

use std::sync::Arc;

use serde::Deserialize;
use toml::Spanned;
use url::Url;

use super::judge::is_variable_name;
use super::manifest::Source;
use crate::domain::actor::check_identifier;
use crate::domain::error::Result;
use crate::domain::event::Happening;
use crate::domain::queue::method::Method;
use crate::domain::team::rule::Priority;
use crate::domain::text::words;
use crate::domain::time::Span;

names! {
    /// Where a channel's notices go.
    #[non_exhaustive]
    pub enum ChannelKind {
        Slack = "slack",
        Teams = "teams",
        Ntfy = "ntfy",
        Email = "email",
        Command = "command",
    }
}

const DEFAULT_EVENTS: [Happening; 4] =
    [Happening::ItemQueued, Happening::CardQueued, Happening::ItemOverdue, Happening::MethodPaused];

#[derive(Clone, Debug, PartialEq)]
pub struct Channel {
    /// Its own, or else its kind, with a number if another has the same.
    pub name: String,
    pub kind: ChannelKind,
    /// `None` for a command.
    pub url_env: Option<String>,
    pub command: Vec<String>,
    /// An email's sender and recipients.
    pub from: String,
    pub to: Vec<String>,
    pub events: Vec<Happening>,
    /// Empty for all.
    pub methods: Vec<String>,
    pub min_priority: Priority,
    pub remind: Option<Span>,
    pub include_text: bool,
    pub allow_private: bool,
}

impl Channel {
    /// What its stored messages have in the place of a webhook's URL.
    pub fn key(&self) -> String {
        format!("notify:{}", self.name)
    }

    pub fn covers(&self, method: &str) -> bool {
        self.methods.is_empty() || self.methods.iter().any(|it| it == method)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelSection {
    name: Option<Spanned<String>>,
    kind: Spanned<ChannelKind>,
    url_env: Option<Spanned<String>>,
    command: Option<Spanned<Vec<String>>>,
    from: Option<Spanned<String>>,
    #[serde(default)]
    to: Vec<Spanned<String>>,
    events: Option<Vec<Happening>>,
    #[serde(default)]
    methods: Vec<Spanned<String>>,
    min_priority: Option<Priority>,
    remind: Option<Spanned<Span>>,
    #[serde(default)]
    include_text: bool,
    #[serde(default)]
    allow_private: bool,
}

impl ChannelSection {
    pub fn check_all(sections: Vec<Self>, methods: &[Arc<Method>], source: Source) -> Result<Vec<Channel>> {
        let mut channels: Vec<Channel> = Vec::new();
        for section in sections {
            let (kind, span) =
                (*section.kind.get_ref(), section.name.as_ref().map_or(section.kind.span(), Spanned::span));
            let name = match (&section.name, channels.iter().filter(|it| it.kind == kind).count()) {
                (Some(name), _) => name.get_ref().clone(),
                (None, 0) => kind.to_string(),
                (None, earlier) => format!("{kind}-{}", earlier + 1),
            };
            check_identifier("a channel's name", &name).map_err(|error| source.mistake(span.clone(), error))?;
            if channels.iter().any(|it| it.name == name) {
                return Err(source.mistake(span, format!("two channels are named '{name}'. Give each its own `name`.")));
            }
            section.check(methods, source)?;
            channels.push(section.named(name, source)?);
        }
        Ok(channels)
    }

    fn check(&self, methods: &[Arc<Method>], source: Source) -> Result<()> {
        let kind = *self.kind.get_ref();
        let (is_command, is_email) = (kind == ChannelKind::Command, kind == ChannelKind::Email);
        for (key, is_given, is_wanted) in [
            ("url_env", self.url_env.is_some(), !is_command),
            ("command", self.command.is_some(), is_command),
            ("from", self.from.is_some(), is_email),
            ("to", !self.to.is_empty(), is_email),
        ] {
            if is_given != is_wanted {
                let does = if is_wanted { "needs" } else { "takes no" };
                return Err(source.mistake(self.kind.span(), format!("a channel of this kind {does} `{key}`.")));
            }
        }
        if let Some(name) = self.url_env.as_ref().filter(|name| !is_variable_name(name.get_ref())) {
            let problem = "it must be the name of an environment variable, such as \"SLACK_URL\", not the address.";
            return Err(source.mistake(name.span(), problem));
        }
        if let Some(wrong) =
            self.from.iter().chain(&self.to).find(|it| it.get_ref().parse::<lettre::message::Mailbox>().is_err())
        {
            return Err(source.mistake(wrong.span(), "it is not one email address. Write it as \"team@example.com\"."));
        }
        let ids = || methods.iter().map(|method| method.id.as_str());
        if let Some(unknown) = self.methods.iter().find(|it| ids().all(|id| id != it.get_ref())) {
            let (id, nearest) = (words::excerpt(unknown.get_ref()), words::nearest(unknown.get_ref(), ids()));
            return Err(source.mistake(unknown.span(), format!("there is no method '{id}'.{nearest}")));
        }
        match self.remind.as_ref().filter(|it| *it.get_ref() < Span::seconds(1)) {
            Some(short) => Err(source.mistake(short.span(), "it must be a second or more, as in \"30m\".")),
            None => Ok(()),
        }
    }

    fn named(self, name: String, source: Source) -> Result<Channel> {
        Ok(Channel {
            name,
            kind: self.kind.into_inner(),
            url_env: self.url_env.map(Spanned::into_inner),
            command: source.command(self.command)?.unwrap_or_default(),
            from: self.from.map(Spanned::into_inner).unwrap_or_default(),
            to: self.to.into_iter().map(Spanned::into_inner).collect(),
            events: self.events.unwrap_or_else(|| DEFAULT_EVENTS.to_vec()),
            methods: self.methods.into_iter().map(Spanned::into_inner).collect(),
            min_priority: self.min_priority.unwrap_or(Priority::Low),
            remind: self.remind.map(Spanned::into_inner),
            include_text: self.include_text,
            allow_private: self.allow_private,
        })
    }
}

/// The page's links start at the root, so it cannot be served under a path.
pub fn check_public_url(address: Spanned<String>, source: Source) -> Result<String> {
    let origin = |url: &Url| url.origin().ascii_serialization();
    let is_origin = |url: &Url| url.scheme().starts_with("http") && url.as_str() == origin(url) + "/";
    let problem = "it must be an address with no path, such as \"https://loupe.example.com\".";
    let url = Url::parse(address.get_ref()).ok().filter(is_origin);
    url.map(|url| origin(&url)).ok_or_else(|| source.mistake(address.span(), problem))
}
