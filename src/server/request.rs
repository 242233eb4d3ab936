//! Reads a request's body. A large one waits in a temporary file until there is memory to parse it.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use axum::http::{HeaderValue, request::Parts};
use futures_util::StreamExt;
use tokio::time::Instant;

use super::caller::Caller;
use super::capacity::{Reserved, Turn};
use super::no_temporary_file;
use crate::domain::error::{Error, Result};
use crate::domain::limits::{self, MIB};
use crate::domain::memory;
use ruzstd::decoding::StreamingDecoder;

/// A body has to come at least this fast, in bytes a second, once its first ten seconds are over.
const SLOWEST: f64 = 10_000.0;
/// A body of this size needs no reservation, since the number of connections bounds those, and no thread to parse it.
const TINY: usize = 4 << 10;
/// A larger one always goes to a temporary file.
const LARGEST_IN_MEMORY: usize = MIB;
/// An operation copies its request's values about once.
const COPIES: usize = 2;

/// A parsed body, whose memory is reserved until this is dropped.
pub struct Parsed<T> {
    pub value: T,
    pub memory: [Turn; 2],
}

/// A body as it arrives.
#[derive(Default)]
struct Received {
    bytes: Vec<u8>,
    /// If there is one, it has all the bytes.
    file: Option<File>,
    reserved: Option<Reserved>,
    length: usize,
    /// At most what it will take once it is parsed.
    memory: usize,
}

impl Received {
    /// `expected` is the most that the whole body can be.
    fn push(&mut self, caller: &Caller, chunk: &[u8], expected: usize) -> Result<()> {
        self.length += chunk.len();
        self.memory += memory::at_most(chunk);
        if self.length > TINY && self.reserved.is_none() {
            self.reserved = if expected <= LARGEST_IN_MEMORY { caller.capacity.buffer(expected) } else { None };
            if self.reserved.is_some() {
                self.bytes.reserve_exact(expected.saturating_sub(self.bytes.len()));
            } else {
                self.reserved = Some(caller.capacity.temporary_file(&caller.share, expected)?);
                let file = self.file.insert(tempfile::tempfile().map_err(no_temporary_file)?);
                file.write_all(&std::mem::take(&mut self.bytes)).map_err(no_temporary_file)?;
            }
        }
        match &mut self.file {
            // This goes to the system's cache and is never synced, so it does not need a thread.
            Some(file) => file.write_all(chunk).map_err(no_temporary_file),
            None => {
                self.bytes.extend_from_slice(chunk);
                Ok(())
            }
        }
    }

    fn into_bytes(mut self) -> Result<Vec<u8>> {
        if let Some(file) = &mut self.file {
            file.rewind().and_then(|()| file.read_to_end(&mut self.bytes)).map_err(no_temporary_file)?;
        }
        Ok(self.bytes)
    }
}

fn stated_length(head: &Parts) -> Option<usize> {
    head.headers.get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok())
}

/// Hands over a body as it comes, unless it is over `limit`, stalls or only trickles.
pub async fn read_body(
    head: &Parts,
    body: Body,
    limit: usize,
    mut take: impl FnMut(Bytes) -> Result<()>,
) -> Result<()> {
    limits::check_bytes("The request", stated_length(head).unwrap_or(0), limit)?;
    let (mut chunks, mut length, started) = (body.into_data_stream(), 0, Instant::now());
    loop {
        let earned = started + Duration::from_secs_f64(length as f64 / SLOWEST);
        let chunk = tokio::time::timeout_at(earned.min(Instant::now()) + limits::HEADERS_TIME, chunks.next()).await;
        let stalled = |_| Error::invalid("The request's body stalled, and nothing was done. Send it again.");
        let Some(chunk) = chunk.map_err(stalled)? else { return Ok(()) };
        let chunk = chunk
            .map_err(|_| Error::invalid("The request's body was cut off, and nothing was done. Send it again."))?;
        length += chunk.len();
        limits::check_bytes("The request", length, limit).and_then(|()| take(chunk))?;
    }
}

impl Caller {
    /// Reads the body, waits for the memory that it takes, and has `parse` read it. Having no body is the same as `null`.
    pub async fn json_body<T: Send + 'static>(
        &mut self,
        head: &Parts,
        body: Body,
        parse: fn(&str) -> Result<T>,
    ) -> Result<Parsed<T>> {
        let (mut received, expected) = (Received::default(), stated_length(head).unwrap_or(limits::REQUEST_BYTES));
        read_body(head, body, limits::REQUEST_BYTES, |chunk| received.push(self, &chunk, expected)).await?;
        let (capacity, share) = (self.capacity.clone(), self.share.clone());
        if let Some(encoding) = head.headers.get(CONTENT_ENCODING).cloned() {
            let caller = self.clone();
            received = capacity.parsers.run(move || unpack(&caller, received, &encoding)).await?;
        }
        let length = received.length;
        received.reserved = received.reserved.take().map(|reserved| reserved.resized(length));
        let memory = self.wait_for(capacity.request_memory(&share, received.memory * COPIES)).await?;
        let read = move || {
            let text = String::from_utf8(received.into_bytes()?);
            let text = text.map_err(|_| Error::invalid("The body is not UTF-8 text. Send JSON."))?;
            let text = text.trim_start_matches('\u{feff}');
            Ok(Parsed { value: parse(if text.trim().is_empty() { "null" } else { text })?, memory })
        };
        if length <= TINY { read() } else { capacity.parsers.run(read).await }
    }
}

fn decompress(mut packed: &[u8]) -> std::io::Result<Vec<u8>> {
    let (mut bytes, most) = (Vec::new(), limits::REQUEST_BYTES as u64);
    while !packed.is_empty() {
        let frame = StreamingDecoder::new_with_max_window_size(&mut packed, most).map_err(std::io::Error::other)?;
        frame.take(most + 1 - bytes.len() as u64).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > most {
            return Err(std::io::ErrorKind::FileTooLarge.into());
        }
    }
    Ok(bytes)
}

/// `typesafe-sdk` compresses its larger requests wherever Python has zstd.
fn unpack(caller: &Caller, received: Received, encoding: &HeaderValue) -> Result<Received> {
    match encoding.as_bytes() {
        b"identity" => Ok(received),
        b"zstd" => {
            let bytes = decompress(&received.into_bytes()?).map_err(|cause| {
                Error::invalid(format!("The body is not zstd, or is over the limit of 16 MiB unpacked ({cause})."))
            })?;
            let mut unpacked = Received::default();
            unpacked.push(caller, &bytes, bytes.len()).map(|()| unpacked)
        }
        _ => Err(Error::invalid("The only Content-Encoding that is taken is zstd. Send the body as it is.")),
    }
}
