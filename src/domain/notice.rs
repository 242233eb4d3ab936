//! A notice, its form for each service, and the pace at which a channel sends.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::team::rule::Priority;
use super::text::safe;
use super::time::Timestamp;

/// These keep a notice within a Slack section's 3,000 characters when it is escaped, and within ntfy's 4,096 bytes.
const LINES: usize = 7;
const LINE_BYTES: usize = 500;
/// After a notice, what follows is gathered for this long, and for twice as long each time that more has come.
const FIRST_GAP: Duration = Duration::from_secs(15);
const LONGEST_GAP: Duration = Duration::from_secs(120);

/// A command gets this as JSON.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Notice {
    /// An event's name, `summary`, `reminder` or `test`.
    #[serde(rename = "type")]
    pub kind: String,
    /// It holds only loupe's own words and declared names, so it can stand in a header.
    pub title: String,
    /// They may hold anyone's text.
    pub lines: Vec<String>,
    pub url: String,
    /// How many things it tells of.
    pub count: u64,
    pub priority: Priority,
}

/// Apps make a link of whatever looks like an address, even in plain text. These are the parts that they go by.
static ADDRESS: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?<mark>://|@|[.。])(?<next>\p{L}\w|\d+\.\d)|://").ok());

/// One short line, from which no link or mention can be made.
fn plain(line: &str) -> String {
    let line = safe::line(&line[..line.floor_char_boundary(2 * LINE_BYTES)]);
    let broken = |found: &regex::Captures| match (found.name("mark"), found.name("next")) {
        (Some(mark), Some(next)) => format!("[{}]{}", mark.as_str(), next.as_str()),
        _ => format!("[{}]", &found[0]),
    };
    let line = ADDRESS.as_ref().map(|address| address.replace_all(&line, broken)).unwrap_or_default();
    if line.len() > LINE_BYTES { format!("{}…", &line[..line.floor_char_boundary(LINE_BYTES)]) } else { line.into() }
}

impl Notice {
    fn plain_lines(&self) -> impl Iterator<Item = String> {
        self.lines.iter().take(LINES).map(|line| plain(line)).filter(|line| !line.trim().is_empty())
    }

    /// For ntfy and email.
    pub fn text(&self) -> String {
        self.plain_lines().chain([self.url.clone()]).collect::<Vec<_>>().join("\n")
    }

    /// Only the first block is `mrkdwn`, and it has no user's text.
    pub fn for_slack(&self) -> String {
        let escaped = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let link = format!("*<{}|{}>*", escaped(&self.url), escaped(&self.title));
        let head = json!({"type": "mrkdwn", "text": link, "verbatim": true});
        let lines =
            self.plain_lines().map(|line| json!({"type": "plain_text", "text": escaped(&line), "emoji": false}));
        let blocks: Vec<_> =
            [head].into_iter().chain(lines).map(|text| json!({"type": "section", "text": text})).collect();
        json!({"text": escaped(&self.title), "blocks": blocks, "unfurl_links": false}).to_string()
    }

    /// An Adaptive Card, as a workflow's webhook takes it. Unlike a `TextBlock`, a `TextRun` reads no Markdown.
    pub fn for_teams(&self) -> String {
        let block = |text: String, weight: &str| json!({"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text, "weight": weight}]});
        // A run does read {{DATE(…)}} and {{TIME(…)}}.
        let lines = self.plain_lines().map(|line| block(line.replace("{{", "{ {"), "Default"));
        let body: Vec<_> = [block(self.title.clone(), "Bolder")].into_iter().chain(lines).collect();
        let card = json!({
            "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
            "type": "AdaptiveCard",
            "version": "1.2",
            "body": body,
            "actions": [{"type": "Action.OpenUrl", "title": "Open in loupe", "url": self.url}],
        });
        let attachment =
            json!({"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": null, "content": card});
        json!({"type": "message", "attachments": [attachment]}).to_string()
    }

    /// ntfy's run from 1 to 5, and 3 is normal.
    pub fn ntfy_priority(&self) -> i64 {
        3 - self.priority.rank()
    }
}

/// What a reminder is about.
pub struct Waiting {
    pub items: u64,
    pub cards: u64,
    /// The oldest item, or else the oldest card.
    pub first: Option<i64>,
    pub since: Option<Timestamp>,
}

/// How far a channel has got. It is stored, so that all running loupes keep one pace between them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// Nothing is sent before this. An engine that is sending moves it on, as its lease.
    pub quiet_until: Timestamp,
    /// How many notices have followed one another with no lull.
    pub streak: u32,
    pub failures: u32,
    pub sent_at: Option<Timestamp>,
    pub error: Option<String>,
    /// Its receiver answered 410.
    pub is_disabled: bool,
    /// When to look whether a reminder is due.
    pub remind_at: Timestamp,
}

impl Progress {
    pub fn note_sent(&mut self, now: Timestamp) {
        let gap = |streak: u32| (FIRST_GAP * (1 << streak.min(8))).min(LONGEST_GAP);
        let is_burst = self.sent_at.is_some_and(|last| now.since(last) < gap(self.streak) + FIRST_GAP);
        self.streak = if is_burst { self.streak + 1 } else { 0 };
        (self.quiet_until, self.sent_at, self.failures, self.error) = (now + gap(self.streak), Some(now), 0, None);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_broken_up_and_a_sum_is_not() {
        assert_eq!(
            plain("see https://pay.test/a, www.b.io or 10.0.0.1"),
            "see https[://]pay[.]test/a, www.b[.]io or 10[.]0.0.1"
        );
        assert_eq!(plain("@channel owes 12.50.\nThanks"), "[@]channel owes 12.50.↵Thanks");
    }
}
