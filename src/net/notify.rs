//! Sends one notice. No error holds a channel's address, which is its secret.

use std::io::{Seek, Write};
use std::net::SocketAddr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use lettre::message::header::ContentType;
use lettre::{Message, SmtpTransport, Transport};
use reqwest::StatusCode;
use reqwest::blocking::RequestBuilder;
use reqwest::header::CONTENT_TYPE;
use url::Url;

use crate::domain::config::judge::is_public;
use crate::domain::config::notify::{Channel, ChannelKind};
use crate::domain::config::paths;
use crate::domain::notice::Notice;

/// How long a receiver has to answer.
pub const PATIENCE: Duration = Duration::from_secs(15);

/// Why a message was not taken.
#[derive(Default)]
pub struct Refusal {
    pub why: String,
    /// How long the receiver asked to be left alone.
    pub wait: Duration,
    /// It answered 410, and so wants no more.
    pub is_gone: bool,
}

impl From<String> for Refusal {
    fn from(why: String) -> Self {
        Self { why, ..Self::default() }
    }
}

/// Sends a notice's request, or a webhook's.
pub fn post(request: RequestBuilder) -> Result<(), Refusal> {
    let response = request
        .send()
        .map_err(|cause| format!("It cannot be reached: {}.", super::root_cause(&cause.without_url())))?;
    match response.status() {
        status if status.is_success() => Ok(()),
        status => Err(Refusal {
            why: format!("It answered {status}."),
            wait: super::retry_after(response.headers()).unwrap_or_default(),
            is_gone: status == StatusCode::GONE,
        }),
    }
}

/// The value of the channel's variable, or why this process cannot send. `None` for a command.
pub fn secret(channel: &Channel) -> Result<Option<String>, String> {
    let read = |name: &String| {
        let value = std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        value.ok_or_else(|| format!("{name} is not set, so its notices wait. Set it where loupe runs."))
    };
    channel.url_env.as_ref().map(read).transpose()
}

/// `folder` is where a command runs.
pub fn send(channel: &Channel, notice: &Notice, folder: &Path) -> Result<(), Refusal> {
    let Some(secret) = secret(channel)? else { return Ok(run(&channel.command, notice, folder)?) };
    let (mut url, addresses) = checked(channel, &secret)?;
    let (kind, body) = match channel.kind {
        ChannelKind::Slack => ("application/json", notice.for_slack()),
        ChannelKind::Teams => ("application/json", notice.for_teams()),
        ChannelKind::Ntfy => {
            let priority = notice.ntfy_priority().to_string();
            url.query_pairs_mut().extend_pairs([
                ("title", &notice.title),
                ("click", &notice.url),
                ("priority", &priority),
            ]);
            ("text/plain; charset=utf-8", notice.text())
        }
        _ => return Ok(mail(channel, notice, &url).map_err(|cause| format!("The mail was not sent: {cause}."))?),
    };
    let mut client = super::builder(&url).redirect(reqwest::redirect::Policy::none()).timeout(PATIENCE);
    if !addresses.is_empty() {
        client = client.resolve_to_addrs(url.host_str().unwrap_or_default(), &addresses);
    }
    post(super::build(client).map_err(|error| error.message)?.post(url).header(CONTENT_TYPE, kind).body(body))
}

/// The URL, and unless private ones are allowed, the public addresses that its host has.
fn checked(channel: &Channel, secret: &str) -> Result<(Url, Vec<SocketAddr>), String> {
    let (name, own) =
        (channel.url_env.as_deref().unwrap_or_default(), "For a server of your own, set allow_private = true.");
    let [secure, plain] = if channel.kind == ChannelKind::Email { ["smtps", "smtp"] } else { ["https", "http"] };
    let url = Url::parse(secret.trim()).ok().filter(|url| [secure, plain].contains(&url.scheme()));
    let url = url.ok_or_else(|| format!("{name} is not an address that starts with {secure}://."))?;
    if channel.allow_private {
        return Ok((url, Vec::new()));
    }
    let starts_tls =
        url.scheme() == "smtp" && url.query_pairs().any(|(key, value)| key == "tls" && value == "required");
    if url.scheme() == plain && !starts_tls {
        return Err(format!("The address in {name} has no TLS, so nothing was sent. {own}"));
    }
    // Behind a proxy, only the proxy may know the host.
    let addresses = url.socket_addrs(|| Some(465)).unwrap_or_default();
    match addresses.iter().all(|address| is_public(address.ip())) {
        true => Ok((url, addresses)),
        false => Err(format!("The address in {name} is private or reserved, so nothing was sent. {own}")),
    }
}

fn mail(channel: &Channel, notice: &Notice, server: &Url) -> Result<(), Box<dyn std::error::Error>> {
    let head = Message::builder().from(channel.from.parse()?).subject(&notice.title).message_id(None);
    let head = channel.to.iter().try_fold(head, |head, to| to.parse().map(|to| head.to(to)))?;
    let message = head.header(ContentType::TEXT_PLAIN).body(notice.text())?;
    SmtpTransport::from_url(server.as_str())?.timeout(Some(PATIENCE)).build().send(&message)?;
    Ok(())
}

fn run(command: &[String], notice: &Notice, folder: &Path) -> Result<(), String> {
    let program = command.first().map_or("", String::as_str);
    let ended = || -> std::io::Result<_> {
        let mut input = tempfile::tempfile()?;
        writeln!(input, "{}", serde_json::to_string(notice)?).and_then(|()| input.rewind())?;
        let mut child = Command::new(paths::program(folder, program))
            .args(command.iter().skip(1))
            .current_dir(folder)
            .stdin(input)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let started = Instant::now();
        while child.try_wait()?.is_none() && started.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(10));
        }
        child.kill().and_then(|()| child.wait())
    };
    match ended() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => {
            Err(format!("{program} ended with {status}. It has {} s. Run it by hand to see why.", PATIENCE.as_secs()))
        }
        Err(cause) => Err(format!("{program} could not be started: {cause}. Check its `command` in loupe.toml.")),
    }
}
