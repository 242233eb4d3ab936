//! A worker process. It runs one script at a time, and talks to its loupe in JSON Lines on its standard streams.

use std::io::{self, Write};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};

use super::{Event, LAST_WORD, Order, ReadFile, SendOrder, thread};

/// As the program's first argument, this makes it a worker.
pub const WORKER_ARGUMENT: &str = "--script-worker";

/// Exits when its input closes, as it does when loupe dies, and when a script does not stop as it is told to.
pub fn work(read: ReadFile) -> ! {
    let mut script: Option<(SendOrder, Receiver<()>)> = None;
    for line in io::stdin().lines().map_while(Result::ok) {
        let Ok(order) = serde_json::from_str(&line) else { break };
        match (order, &script) {
            (Order::Start(setup), _) => {
                // The script's thread owns the sender, so the channel closes when that thread ends.
                let (running, ended) = channel();
                let emit = move |event| {
                    let _ = &running;
                    write(&event);
                };
                let Ok(orders) = thread::start(setup, read, emit) else { break };
                script = Some((orders, ended));
            }
            (Order::Stop, Some((orders, ended))) => {
                orders(Order::Stop);
                if ended.recv_timeout(LAST_WORD) == Err(RecvTimeoutError::Timeout) {
                    break;
                }
                write(&Event::Idle);
            }
            (order, Some((orders, _))) => orders(order),
            (_, None) => break,
        }
    }
    std::process::exit(0)
}

fn write(event: &Event) {
    let mut line = serde_json::to_vec(event).unwrap_or_default();
    line.push(b'\n');
    let _loupe_is_gone = io::stdout().write_all(&line);
}
