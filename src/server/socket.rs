//! A connection's socket, with limits on what it may hold: it is closed if its client stops taking a reply, and only
//! a few connections at a time may have large headers.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Sleep;

/// How long a client may take nothing of a reply.
const STALL: Duration = Duration::from_secs(30);
/// hyper's read buffer starts at 8 KiB, and doubles for good whenever a read fills it.
const LARGEST_READ: usize = 8_000;
/// Headers beyond this size take one of a few places, for as long as their connection lasts.
const SMALL_HEADERS: usize = LARGEST_READ;
pub const LARGE_HEADERS_AT_ONCE: usize = 128;

pub struct Socket<S> {
    inner: S,
    /// Set from when a request's headers have been read until its reply starts.
    is_in_request: Arc<AtomicBool>,
    header_bytes: usize,
    large_headers: Arc<Semaphore>,
    permit: Option<OwnedSemaphorePermit>,
    stalled: Option<Pin<Box<Sleep>>>,
}

impl<S> Socket<S> {
    pub fn new(inner: S, is_in_request: Arc<AtomicBool>, large_headers: Arc<Semaphore>) -> Self {
        Self { inner, is_in_request, header_bytes: 0, large_headers, permit: None, stalled: None }
    }

    fn unless_stalled<T>(&mut self, cx: &mut Context, write: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        if write.is_ready() {
            self.stalled = None;
            return write;
        }
        ready!(self.stalled.get_or_insert_with(|| Box::pin(tokio::time::sleep(STALL))).as_mut().poll(cx));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Socket<S> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let mut part = ReadBuf::new(buffer.initialize_unfilled_to(buffer.remaining().min(LARGEST_READ)));
        ready!(Pin::new(&mut self.inner).poll_read(cx, &mut part))?;
        let length = part.filled().len();
        buffer.advance(length);
        if !self.is_in_request.load(Ordering::SeqCst) {
            self.header_bytes += length;
        }
        if self.header_bytes > SMALL_HEADERS && self.permit.is_none() {
            self.permit = Some(self.large_headers.clone().try_acquire_owned().map_err(io::Error::other)?);
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Socket<S> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[io::IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        parts: &[io::IoSlice],
    ) -> Poll<io::Result<usize>> {
        self.header_bytes = 0;
        let write = Pin::new(&mut self.inner).poll_write_vectored(cx, parts);
        self.unless_stalled(cx, write)
    }

    /// Without this, hyper would copy each reply into a buffer of its own.
    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        let flush = Pin::new(&mut self.inner).poll_flush(cx);
        // A flush with nothing to do says nothing about the client.
        if flush.is_ready() { flush } else { self.unless_stalled(cx, flush) }
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        let shutdown = Pin::new(&mut self.inner).poll_shutdown(cx);
        self.unless_stalled(cx, shutdown)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};

    use super::*;

    fn pair(places: &Arc<Semaphore>) -> (Socket<DuplexStream>, DuplexStream) {
        let (server, client) = duplex(64 << 10);
        (Socket::new(server, Arc::default(), places.clone()), client)
    }

    #[tokio::test(start_paused = true)]
    async fn a_client_that_stops_reading_is_dropped() {
        let (mut server, _client) = pair(&Arc::new(Semaphore::new(0)));
        assert_eq!(server.write_all(&[0; 1 << 20]).await.unwrap_err().kind(), io::ErrorKind::TimedOut);
    }

    #[tokio::test(start_paused = true)]
    async fn a_client_that_reads_slowly_is_not() {
        let (mut server, mut client) = pair(&Arc::new(Semaphore::new(0)));
        tokio::spawn(async move {
            while client.read_exact(&mut [0; 32 << 10]).await.is_ok() {
                tokio::time::sleep(STALL / 2).await;
            }
        });
        server.write_all(&[0; 1 << 20]).await.unwrap();
    }

    #[tokio::test]
    async fn large_headers_are_refused_once_their_places_are_taken() {
        let (places, mut open) = (Arc::new(Semaphore::new(1)), Vec::new());
        for is_taken in [true, false] {
            let (mut server, mut client) = pair(&places);
            client.write_all(&[0; 2 * SMALL_HEADERS]).await.unwrap();
            assert_eq!(server.read_exact(&mut [0; 2 * SMALL_HEADERS]).await.is_ok(), is_taken);
            open.push(server);
        }
    }
}
