//! Notices, against stand-ins that refuse what each service documents as wrong. tests/reach has email.

use std::time::Duration;

use loupe::notify::ListChannels;
use loupe::queue::{ListItems, NewProposal, SubmitBatch};
use loupe::webhooks::ListWebhooks;
use serde_json::{Value, json};

use crate::support::judge::{Judge, Reply, Request};
use crate::support::team::approve;
use crate::support::{Desk, Ran, command, eventually, json};

const METHOD: &str =
    "public_url = 'https://loupe.test'\n[[methods]]\nid = 'refund'\nsubject = ['order']\n[[methods]]\nid = 'other'\n";
/// It appends each notice to `told.jsonl`.
const COMMAND: &str = "[[notify]]\nkind = 'command'\ncommand = ['sh', '-c', 'cat >>told.jsonl']\n";

fn channel(kind: &str, more: &str) -> String {
    format!("{METHOD}[[notify]]\nkind = '{kind}'\nurl_env = 'NOTIFY_URL'\n{more}")
}

fn with_secret(desk: &Desk, receiver: &Judge, line: &str) -> Ran {
    let secret = format!("{}/hush", receiver.url());
    Ran::of(
        command(desk.folder.path(), line).env("NOTIFY_URL", secret).env("HOOK_SECRET", "whsec_AAAA").output().unwrap(),
    )
}

fn body(request: &Request) -> &str {
    request.raw.split_once("\r\n\r\n").unwrap().1
}

fn slack(request: &Request) -> bool {
    let is_section = |block: &Value| {
        let (kind, text) = (&block["text"]["type"], block["text"]["text"].as_str().unwrap_or_default());
        block["type"] == "section"
            && (kind == "plain_text" || kind == "mrkdwn")
            && (1..=3_000).contains(&text.chars().count())
    };
    request.body["text"].is_string()
        && request.body["blocks"].as_array().is_some_and(|it| it.len() <= 50 && it.iter().all(is_section))
}

fn teams(request: &Request) -> bool {
    let attachment = &request.body["attachments"][0];
    let is_run = |block: &Value| block["type"] == "RichTextBlock" && block["inlines"][0]["type"] == "TextRun";
    request.body["type"] == "message"
        && attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
        && attachment["content"]["type"] == "AdaptiveCard"
        && attachment["content"]["body"].as_array().is_some_and(|blocks| blocks.iter().all(is_run))
        && body(request).len() <= 28_000
}

fn ntfy(request: &Request) -> bool {
    let has_priority = (1..=5).any(|n| request.path().ends_with(&format!("priority={n}")));
    request.path().starts_with("/hush?title=") && has_priority && (1..=4_096).contains(&body(request).len())
}

#[test]
fn each_service_takes_its_notice_and_text_in_it_stays_text() {
    let hostile =
        format!("<!channel> <https://evil.test|x> [x](https://evil.test) @here\r\nBcc: x {}", "&😀".repeat(9_000));
    let fields: String = (0..6).map(|n| format!(r#","f{n}":{}"#, json!(hostile))).collect();
    for (kind, is_well_formed) in [("slack", slack as fn(&Request) -> bool), ("teams", teams), ("ntfy", ntfy)] {
        for include_text in [false, true] {
            let service = Judge::start(move |request, _| {
                Reply::Error(if is_well_formed(request) { 200 } else { 400 }, json!(""))
            });
            let desk = Desk::new(&channel(kind, &format!("allow_private = true\ninclude_text = {include_text}")));
            desk.write("input.json", format!(r#"{{"order":4711,"note":"private words"{fields}}}"#));
            assert_eq!(with_secret(&desk, &service, "submit refund --input @input.json").status, 0);
            let status = desk.run(ListChannels::default()).items.remove(0);
            assert_eq!((service.count(), status.waiting), (1, 0), "{kind}: {:?}", status.problem);
            let sent = body(&service.requests()[0]).to_owned();
            assert!(
                ["refund", "order 4711", "cli", "https://loupe.test/items/1"].iter().all(|it| sent.contains(it)),
                "{sent}"
            );
            assert_eq!(sent.contains("private words"), include_text);
            assert!(["://evil", "evil.test", "@here", "\r"].iter().all(|it| !sent.contains(it)), "{sent}");
            assert!(kind != "slack" || !sent.contains("<!channel>"));
        }
    }
}

fn told(desk: &Desk) -> Vec<Value> {
    desk.read("told.jsonl").lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// Moves the clock on, and lets the background do what is then due.
fn pass(desk: &Desk, seconds: u64) {
    desk.clock.advance(Duration::from_secs(seconds));
    let _background = desk.engine.start_background().unwrap();
    std::thread::sleep(Duration::from_millis(400));
}

#[test]
fn ten_thousand_submissions_in_a_minute_make_a_handful_of_notices() {
    let desk = Desk::new(&format!("{METHOD}{COMMAND}"));
    let _background = desk.engine.start_background().unwrap();
    desk.queue("other", "{}");
    eventually("the first is told", || desk.run(ListChannels::default()).items[0].sent_at.is_some());
    for round in 0..100 {
        let proposal =
            |n| NewProposal { input: json(&format!(r#"{{"n":{}}}"#, round * 100 + n)), ..Default::default() };
        desk.script.run(SubmitBatch { method: "other".into(), proposals: (0..100).map(proposal).collect() }).unwrap();
        desk.clock.advance(Duration::from_millis(600));
    }
    eventually("all are told", || {
        pass(&desk, 0);
        desk.run(ListChannels::default()).items[0].waiting == 0 || {
            desk.clock.advance(Duration::from_secs(15));
            false
        }
    });
    let told = told(&desk);
    assert!(told.len() <= 5 && told[0]["type"] == "item.queued", "{told:?}");
    assert_eq!(told.iter().map(|it| it["count"].as_u64().unwrap()).sum::<u64>(), 10_001);
}

#[test]
fn reminders_go_out_only_while_something_waits_and_a_late_item_is_told_of_once() {
    let desk = Desk::new(&format!("{METHOD}{COMMAND}remind = '30m'\nmethods = ['refund']\nmin_priority = 'high'"));
    desk.queue("refund", r#"{"order":1}"#);
    desk.says("submit other --input {} --priority urgent");
    desk.says(r#"submit refund --input '{"order":2}' --priority high --due 45m"#);
    let kinds = || told(&desk).iter().map(|it| it["type"].as_str().unwrap().to_owned()).collect::<Vec<_>>().join(" ");
    assert_eq!(kinds(), "item.queued");
    for (minutes, expected) in [(35, "item.queued reminder"), (15, "item.queued reminder item.overdue")] {
        pass(&desk, minutes * 60);
        eventually(expected, || kinds() == expected && desk.run(ListChannels::default()).items[0].waiting == 0);
    }
    approve(&desk.owner, desk.run(ListItems::default()).items[1].id, None).unwrap();
    pass(&desk, 3_600);
    assert_eq!(told(&desk).len(), 3, "{}", kinds());
}

#[test]
fn a_process_without_the_secret_leaves_a_notice_and_a_failed_one_is_sent_again() {
    let service = Judge::start(|_, before| Reply::Error(if before == 0 { 503 } else { 200 }, json!("")));
    let desk = Desk::new(&channel("slack", "allow_private = true"));
    desk.says("submit other --input {}");
    assert!(service.count() == 0 && desk.cli("doctor").stdout.contains("NOTIFY_URL is not set"));
    with_secret(&desk, &service, "queue list");
    let doctor = desk.cli("doctor").stdout;
    assert!(doctor.contains("503") && !doctor.contains("hush"), "{doctor}");
    eventually("it is sent again", || with_secret(&desk, &service, "queue list").status == 0 && service.count() == 2);
    assert_eq!(desk.run(ListChannels::default()).items[0].waiting, 0);
}

#[test]
fn a_410_disables_a_channel_until_an_admin_enables_it() {
    let service = Judge::start(|_, before| Reply::Error(if before == 0 { 410 } else { 200 }, json!("")));
    let desk = Desk::new(&channel("slack", "allow_private = true"));
    (0..2).for_each(|n| drop(with_secret(&desk, &service, &format!("submit other --input {n}"))));
    let test = with_secret(&desk, &service, "notify test");
    assert!(
        test.status == 1 && test.stdout.contains("loupe notify enable slack") && service.count() == 1,
        "{}",
        test.stdout
    );
    desk.says("notify enable slack");
    assert_eq!((with_secret(&desk, &service, "notify test").stdout.trim(), service.count()), ("slack: Sent.", 2));
}

#[test]
fn a_private_address_needs_allow_private() {
    let (service, desk) = (Judge::start(|_, _| Reply::Body(json!({}))), Desk::new(&channel("ntfy", "")));
    let mut secure = command(desk.folder.path(), "notify test");
    let secure = Ran::of(secure.env("NOTIFY_URL", service.url().replace("http", "https")).output().unwrap());
    assert!(secure.stdout.contains("private or reserved"), "{}", secure.stdout);
    assert!(with_secret(&desk, &service, "notify test").stdout.contains("allow_private") && service.count() == 0);
}

#[test]
fn a_command_that_waits_sends_webhooks_and_receivers_on_one_host_are_told_apart() {
    let receiver = Judge::start(|_, _| Reply::Body(json!({})));
    let webhook = |path: &str| format!("[[webhooks]]\nurl = '{}/{path}'\nsecret_env = 'HOOK_SECRET'\n", receiver.url());
    let desk = Desk::new(&format!("{METHOD}{}{}", webhook("a"), webhook("b")));
    assert_eq!(with_secret(&desk, &receiver, "submit other --input {} --wait --timeout 1s").status, 4);
    assert_eq!(receiver.count(), 2);
    let names: Vec<String> = desk.run(ListWebhooks::default()).items.into_iter().map(|it| it.name).collect();
    assert_eq!(names, [receiver.url(), format!("{} (2)", receiver.url())]);
}
