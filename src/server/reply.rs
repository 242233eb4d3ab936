//! Sends a reply. A client may be slow to take it, so one that does not fit in memory waits in a temporary file.

use std::fs::File;
use std::io::{Seek, Write};
use std::time::Instant;

use axum::body::{Body, Bytes};
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use tokio::io::AsyncReadExt;

use super::caller::Caller;
use super::capacity::Reserved;
use super::no_temporary_file;
use crate::domain::error::Result;
use crate::domain::limits::{self, MIB};

/// A reply of this size needs no reservation: the system takes it at once.
const TINY: usize = 16 << 10;
const CHUNK: usize = 64 << 10;
/// A download counts as at least this much, which bounds their number and so the memory of their chunks.
pub const SMALLEST_DOWNLOAD: usize = MIB;

/// Keeps its reservation until the connection has sent the bytes.
struct Buffered {
    bytes: Bytes,
    _reserved: Reserved,
}

impl AsRef<[u8]> for Buffered {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Caller {
    /// With `can_refuse`, the call had no effect, so it may fail for lack of room. Any other reply has to be sent.
    pub fn json_reply(&self, json: impl Into<Bytes>, can_refuse: bool) -> Result<Response> {
        let bytes: Bytes = json.into();
        let headers = [(CONTENT_TYPE, "application/json".into()), (CONTENT_LENGTH, bytes.len().to_string())];
        let body = if bytes.len() <= TINY {
            bytes.into()
        } else if let Some(reserved) = self.capacity.buffer(bytes.len()) {
            Bytes::from_owner(Buffered { bytes, _reserved: reserved }).into()
        } else {
            match self.spill(&bytes) {
                Ok(body) => body,
                Err(refusal) if can_refuse => return Err(refusal),
                Err(_) => bytes.into(),
            }
        };
        Ok((headers, body).into_response())
    }

    fn spill(&self, bytes: &[u8]) -> Result<Body> {
        let reserved = self.capacity.temporary_file(&self.share, bytes.len().max(SMALLEST_DOWNLOAD))?;
        let mut file = tempfile::tempfile().map_err(no_temporary_file)?;
        file.write_all(bytes).and_then(|()| file.rewind()).map_err(no_temporary_file)?;
        Ok(self.download(file, reserved))
    }

    /// Sends the file from where it stands. The download is cut off if the caller's token is revoked meanwhile.
    pub fn download(&self, file: File, reserved: Reserved) -> Body {
        let start = (tokio::fs::File::from_std(file), reserved, self.clone(), Instant::now());
        Body::from_stream(futures_util::stream::try_unfold(start, async |(mut file, reserved, caller, mut checked)| {
            if checked.elapsed() > limits::HEARTBEAT {
                caller.look_up(|session| session.actor()).await.map_err(std::io::Error::other)?;
                checked = Instant::now();
            }
            let mut chunk = Vec::with_capacity(CHUNK);
            let length = file.read_buf(&mut chunk).await?;
            Ok::<_, std::io::Error>((length > 0).then_some((chunk, (file, reserved, caller, checked))))
        }))
    }
}
