//! Notices. An event is stored with its change, as a webhook's message is, but holds no text. A notice is written when
//! it is sent, from all that has gathered.

mod compose;
mod deliver;

pub(super) use deliver::{next_round, round, store};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Context, Operation};
use crate::domain::actor::Need;
use crate::domain::config::notify::{Channel, ChannelKind};
use crate::domain::error::{Error, Result};
use crate::domain::event::Happening;
use crate::domain::log::Topic;
use crate::domain::notice::Progress;
use crate::domain::page::Page;
use crate::domain::text::words;
use crate::domain::time::Timestamp;
use crate::net;

/// One of the manifest's `[[notify]]` channels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ChannelStatus {
    /// Its `name`, or else its kind, with a number if an earlier one has the same.
    pub name: String,
    /// Where its notices go.
    pub kind: ChannelKind,
    /// The events that it tells of.
    pub events: Vec<Happening>,
    /// How many it has yet to tell of.
    pub waiting: u64,
    /// When it last sent a notice.
    pub sent_at: Option<Timestamp>,
    /// Its receiver answered 410, so it sends nothing until an admin enables it.
    pub disabled: bool,
    /// Why its last notice failed, or why this engine cannot send any.
    pub problem: Option<String>,
}

fn status(cx: &Context, channel: &Channel) -> Result<ChannelStatus> {
    let (progress, (waiting, ..)) =
        cx.read(|db| Ok((db.channel_progress(&channel.name)?, db.backlog(&channel.key())?)))?;
    let Progress { sent_at, error, is_disabled, .. } = progress;
    let (name, kind, events) = (channel.name.clone(), channel.kind, channel.events.clone());
    let next = format!(" So it is disabled. Give it a new address, and then: loupe notify enable {name}");
    let problem =
        error.map(|error| if is_disabled { error + &next } else { error }).or(net::notify::secret(channel).err());
    Ok(ChannelStatus { name, kind, events, waiting, sent_at, disabled: is_disabled, problem })
}

fn named<'a>(cx: &'a Context, name: &str) -> Result<&'a Channel> {
    cx.manifest.channels.iter().find(|channel| channel.name == name).ok_or_else(|| {
        let nearest = words::nearest(name, cx.manifest.channels.iter().map(|channel| channel.name.as_str()));
        Error::not_found(format!("There is no channel '{}'.{nearest} See `loupe notify list`.", words::excerpt(name)))
    })
}

/// Shows each channel, with its last error.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ListChannels {}

impl Operation for ListChannels {
    type Reply = Page<ChannelStatus>;
    const ABOUT: About = About::new("notify.list", Need::Admin, "see the channels").is_read(true);

    fn run(self, cx: &Context) -> Result<Page<ChannelStatus>> {
        cx.manifest.channels.iter().map(|channel| status(cx, channel)).collect::<Result<_>>().map(Page::whole)
    }
}

/// Sends a sample notice now. A channel that did not take it has a `problem`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct TestChannels {
    /// Only on this channel.
    pub name: Option<String>,
}

impl Operation for TestChannels {
    type Reply = Page<ChannelStatus>;
    const ABOUT: About = About::new("notify.test", Need::Admin, "send a sample notice");

    fn run(self, cx: &Context) -> Result<Page<ChannelStatus>> {
        let channels = match &self.name {
            Some(name) => std::slice::from_ref(named(cx, name)?),
            None => &cx.manifest.channels[..],
        };
        let sample = cx.read(|db| compose::sample(cx.core, db))?;
        let test = |channel: &Channel| {
            if net::notify::secret(channel).is_ok() && !status(cx, channel)?.disabled {
                let refusal = net::notify::send(channel, &sample, &cx.core.root).err();
                deliver::change_progress(cx.core, channel, |_, progress| {
                    progress.is_disabled = refusal.as_ref().is_some_and(|refusal| refusal.is_gone);
                    progress.error = refusal.map(|refusal| refusal.why);
                    Ok(())
                })?;
            }
            status(cx, channel)
        };
        channels.iter().map(test).collect::<Result<_>>().map(Page::whole)
    }
}

/// Turns a channel on again, after a 410 has disabled it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct EnableChannel {
    /// The channel's name.
    pub name: String,
}

impl Operation for EnableChannel {
    type Reply = ChannelStatus;
    const ABOUT: About = About::new("notify.enable", Need::Admin, "enable a channel");

    fn audit(&self) -> Option<String> {
        Some(format!("enabled the channel {}", self.name))
    }

    fn run(self, cx: &Context) -> Result<ChannelStatus> {
        let channel = named(cx, &self.name)?;
        cx.write(Topic::Webhooks, |db| db.save_channel_progress(&channel.name, &Progress::default()))?;
        status(cx, channel)
    }
}
