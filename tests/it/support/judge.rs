//! A hosted judge, or a webhook's receiver, on loopback. It keeps every byte that it is sent.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub const KEY: &str = "sk-made-up-key-0123456789";

#[derive(Clone)]
pub struct Request {
    /// The request line, the headers and the body.
    pub raw: String,
    pub body: Value,
}

impl Request {
    pub fn path(&self) -> &str {
        self.raw.split(' ').nth(1).unwrap()
    }
}

pub enum Reply {
    Body(Value),
    /// A status, and any header lines. The body echoes the request, as some providers' errors do.
    Status(u16, &'static str),
    /// A status, with a body of its own.
    Error(u16, Value),
    CutOff,
    /// Says nothing until the client gives up.
    Hang,
}

pub struct Judge {
    port: u16,
    requests: Arc<Mutex<Vec<Request>>>,
}

/// Picks the first option that the state names, at 0.95, or else the first of all, at 0.6.
pub fn sensible(request: &Request) -> Reply {
    let state = request.body["state"].to_string();
    let answer = |(key, question): (&String, &Value)| {
        let answer = match &question["criteria"] {
            Value::Object(options) => {
                let named = options.keys().find(|option| state.contains(*option));
                let (choice, p) = named.map_or((options.keys().next().unwrap(), 0.6), |option| (option, 0.95));
                json!({"type": "choice", "choice": choice, "confidence": p, "probabilities": {choice: p}})
            }
            Value::Array(_) => {
                json!({"type": "score", "score": 0.6, "confidence": 0.7, "probabilities": {"0": 0.7, "1": 0.0, "2": 0.3}})
            }
            _ => json!({"type": "noul", "noul": 0.07}),
        };
        (key.clone(), answer)
    };
    let answers: serde_json::Map<_, _> = request.body["questions"].as_object().unwrap().iter().map(answer).collect();
    Reply::Body(json!({"model": "jev-1.13.0", "answers": answers, "usage": {"input_tokens": 1, "output_tokens": 1}}))
}

impl Judge {
    /// `reply` also gets the number of requests before this one.
    pub fn start(reply: impl Fn(&Request, usize) -> Reply + Send + Sync + 'static) -> Self {
        Self::on_port(0, reply)
    }

    pub fn on_port(port: u16, reply: impl Fn(&Request, usize) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
        let judge = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let (requests, reply) = (judge.requests.clone(), Arc::new(reply));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (requests, reply) = (requests.clone(), reply.clone());
                std::thread::spawn(move || serve(stream, &requests, &*reply));
            }
        });
        judge
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn count(&self) -> usize {
        self.requests.lock().unwrap().len()
    }

    /// The key is put together by a command, so that no file holds it.
    pub fn manifest(&self) -> String {
        let (url, (head, tail)) = (self.url(), KEY.split_at(10));
        format!(
            "[judge]\nprovider = \"custom\"\nmodel = \"jev-1.13.0\"\nbase_url = \"{url}\"\n\
             allow_private = true\nkey_command = [\"printf\", \"%s%s\", \"{head}\", \"{tail}\"]\n"
        )
    }
}

fn serve(
    mut stream: TcpStream,
    requests: &Mutex<Vec<Request>>,
    reply: &dyn Fn(&Request, usize) -> Reply,
) -> Option<()> {
    let (mut reader, mut head) = (BufReader::new(stream.try_clone().ok()?), String::new());
    while !head.ends_with("\r\n\r\n") {
        reader.read_line(&mut head).ok().filter(|read| *read > 0)?;
    }
    let mut body =
        vec![0; head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap_or("0").parse().ok()?];
    reader.read_exact(&mut body).ok()?;
    let request = Request {
        raw: head + std::str::from_utf8(&body).ok()?,
        body: serde_json::from_slice(&body).unwrap_or_default(),
    };
    let before = requests.lock().map(|mut requests| {
        requests.push(request.clone());
        requests.len() - 1
    });
    let (status, headers, body, missing) = match reply(&request, before.ok()?) {
        Reply::Body(body) => (200, "", body.to_string(), 0),
        Reply::Status(status, headers) => (status, headers, request.raw, 0),
        Reply::Error(status, body) => (status, "", body.to_string(), 0),
        Reply::CutOff => (200, "", "{\"answers\":{".into(), 100),
        Reply::Hang => return reader.read(&mut [0]).ok().map(drop),
    };
    let text = format!(
        "HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}content-length: {}\r\n\r\n{body}",
        body.len() + missing
    );
    stream.write_all(text.as_bytes()).ok()
}
