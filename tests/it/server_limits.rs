//! Bad requests are refused and disturb nobody, and tokens do not travel in the clear.

use std::io::{Read, Write};
use std::net::TcpStream;

use loupe::types::{Access, ActorKind};

use crate::support::server::{Http, Serving, serve};
use crate::support::{Desk, Ran, command};

const PROPOSE: &str = "POST /api/methods/m/proposals";

fn served() -> (Desk, loupe::Server, Http) {
    let desk = Desk::new("[[methods]]\nid = 'm'");
    let server = serve(&desk.engine);
    let bot = Http::new(server.url(), &desk.token("bot", ActorKind::Agent, &[], Access::Write));
    (desk, server, bot)
}

fn send(bot: &Http, bytes: impl AsRef<[u8]>) -> TcpStream {
    let mut socket = TcpStream::connect(bot.url.trim_start_matches("http://")).unwrap();
    socket.write_all(bytes.as_ref()).unwrap();
    socket
}

fn head(bot: &Http, more: &str) -> String {
    format!("{PROPOSE} HTTP/1.1\r\nhost: a\r\nauthorization: Bearer {}\r\n{more}\r\n\r\n", bot.token)
}

fn until_closed(mut socket: TcpStream) -> String {
    let mut reply = Vec::new();
    drop(socket.read_to_end(&mut reply));
    String::from_utf8_lossy(&reply).into()
}

#[test]
fn malformed_oversized_and_deep_requests_are_refused_by_name() {
    let (desk, _server, bot) = served();
    let nested = |depth: usize| format!(r#"{{"input":{}{}}}"#, "[".repeat(depth), "]".repeat(depth));
    for (body, refusal, cause) in [
        (r#"{"input":"#.to_owned(), "400 invalid", "not valid JSON"),
        (r#"{"input":{"a":1,"a":2}}"#.into(), "400 invalid", "duplicate key"),
        ("[1]".into(), "400 invalid", "JSON object"),
        (nested(65), "413 too_large", "64 levels"),
        (nested(100_000), "413 too_large", "64 levels"),
        (format!(r#"{{"input":"{}"}}"#, "a".repeat(1 << 20)), "413 too_large", "1 MiB"),
        (" ".repeat(17 << 20), "413 too_large", "16 MiB"),
    ] {
        assert!(bot.refused(PROPOSE, body, refusal)["message"].to_string().contains(cause), "{cause}");
    }
    let bomb = zstd::bulk::compress(&vec![b' '; 40 << 20], 1).unwrap();
    assert!(
        bot.request(PROPOSE)
            .header("content-encoding", "zstd")
            .body(bomb)
            .send()
            .unwrap()
            .text()
            .unwrap()
            .contains("16 MiB")
    );
    assert_eq!(bot.request(PROPOSE).body(b"{\"input\":\"\xff\"}".to_vec()).send().unwrap().status(), 400);
    assert!(until_closed(send(&bot, head(&bot, "content-length: 99999999999"))).starts_with("HTTP/1.1 413"));
    let chunks = format!("100000\r\n{}\r\n", " ".repeat(1 << 20)).repeat(17);
    assert!(until_closed(send(&bot, head(&bot, "transfer-encoding: chunked") + &chunks)).starts_with("HTTP/1.1 413"));
    assert!(until_closed(send(&bot, "\x16\x03\x01 nonsense\r\n\r\n")).starts_with("HTTP/1.1 400"));
    assert!(until_closed(send(&bot, head(&bot, &format!("x: {}", "a".repeat(300_000))))).starts_with("HTTP/1.1 431"));
    assert_eq!(bot.ok(PROPOSE, nested(64))["queueItemId"], 1);
    assert_eq!(desk.run(loupe::queue::ListItems::default()).total, Some(1));
}

#[test]
fn stalled_requests_hold_nobody_up_and_are_closed() {
    let (_desk, _server, bot) = served();
    let stalls = ["".into(), "POST /api/que".into(), head(&bot, "content-length: 50") + r#"{"input":1}"#];
    let sockets: Vec<_> = (0..50).flat_map(|_| &stalls).map(|start| (start, send(&bot, start))).collect();
    assert_eq!(bot.ok(PROPOSE, r#"{"input":1}"#)["queueItemId"], 1);
    for (start, socket) in sockets {
        assert_eq!(until_closed(socket).contains("stalled, and nothing was done"), start.contains("input"));
    }
    assert_eq!(bot.ok("GET /api/queue", "")["total"], 1);
}

/// Only Linux takes its trusted certificates from `SSL_CERT_FILE`.
#[test]
#[cfg(target_os = "linux")]
fn beyond_loopback_it_takes_tls_or_a_proxy() {
    let desk = Desk::new("");
    let refusal = desk.cli("serve --listen 0.0.0.0:0");
    assert!(refusal.status == 1 && refusal.stderr.contains("--behind-proxy"), "{}", refusal.stderr);

    let [made, other] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    desk.write("cert.pem", made.cert.pem());
    desk.write("key.pem", other.signing_key.serialize_pem());
    assert!(desk.cli("serve --cert cert.pem --key key.pem").stderr.contains("is not the key of"));
    desk.write("key.pem", made.signing_key.serialize_pem());
    let (server, token) = (
        Serving::start(desk.folder.path(), "--cert cert.pem --key key.pem", &[]),
        desk.token("sam", ActorKind::Person, &[], Access::Read),
    );
    let trusting = |file: &str| {
        let mut list = command(desk.folder.path(), &format!("actors list --remote {}", server.url));
        Ran::of(list.env("LOUPE_TOKEN", &token).env("SSL_CERT_FILE", file).env_remove("SSL_CERT_DIR").output().unwrap())
    };
    assert!(server.url.starts_with("https://") && trusting("cert.pem").stdout.contains("sam"));
    desk.write("other.pem", other.cert.pem());
    assert!(trusting("other.pem").stderr.contains("certificate"));
}
