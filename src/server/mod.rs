//! `loupe serve` and `loupe mcp`. One table of endpoints makes the routes, the OpenAPI document and the MCP tools.

mod arguments;
mod bodies;
mod caller;
mod capacity;
mod connection;
mod endpoint;
mod files;
mod health;
mod http;
mod hub;
#[cfg(feature = "mcp")]
pub(crate) mod mcp;
#[cfg(not(feature = "mcp"))]
#[path = "no_mcp.rs"]
pub(crate) mod mcp;
mod openai;
mod openapi;
mod page;
mod reply;
mod request;
mod routes;
mod socket;
mod stream;
mod systemone;

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use self::hub::Hub;
use crate::domain::error::{Error, Result};
use crate::engine::admin::DEFAULT_ADDRESS;
use crate::engine::{Background, Engine, Subscription};

/// How long a server that stops waits for the calls that are under way.
const LAST_CALLS: Duration = Duration::from_secs(70);

/// Where a server listens, and what keeps its tokens from being read on the way.
#[derive(Clone, Debug)]
pub struct Listen {
    /// Port 0 picks a free one.
    pub address: String,
    /// What keeps tokens safe on the network.
    pub protection: Protection,
}

impl Default for Listen {
    fn default() -> Self {
        Self { address: DEFAULT_ADDRESS.into(), protection: Protection::None }
    }
}

/// How the connections to a server are kept private.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Protection {
    /// Plain HTTP, which only a loopback address may have.
    #[default]
    None,
    /// Two PEM files.
    Tls {
        /// A PEM file with the certificate chain.
        certificate: PathBuf,
        /// A PEM file with its private key.
        key: PathBuf,
    },
    /// Plain HTTP on any address, behind something that provides TLS.
    Proxy,
}

/// Serves a workspace, and does its background work, until this is dropped.
#[must_use]
pub struct Server {
    url: String,
    hub: Hub,
    accepting: Option<(tokio::runtime::Runtime, tokio::task::JoinHandle<()>)>,
    _subscription: Subscription,
    _background: Background,
}

impl Server {
    /// Listens, and starts the engine's background work. Both go on until the server is dropped.
    pub fn start(engine: &Engine, listen: &Listen) -> Result<Self> {
        Self::serve(engine, listen, false)
    }

    /// The same, and serves the page for browsers at `/`, as `loupe serve` does.
    pub fn start_with_page(engine: &Engine, listen: &Listen) -> Result<Self> {
        Self::serve(engine, listen, true)
    }

    fn serve(engine: &Engine, listen: &Listen, has_page: bool) -> Result<Self> {
        let tls = match &listen.protection {
            Protection::Tls { certificate, key } => Some(connection::acceptor(certificate, key)?),
            _ => None,
        };
        let listener = bind(listen)?;
        let failed = |cause: std::io::Error| Error::internal(format!("The server cannot start: {cause}."));
        let address = listener.local_addr().map_err(failed)?;
        let url = format!("{}://{address}", if tls.is_some() { "https" } else { "http" });
        let page = has_page.then(|| {
            engine.note_page_address(&url);
            page::Cookie::new(address.port(), !matches!(listen.protection, Protection::None))
        });
        let (hub, subscription) = Hub::start(engine)?;
        let (background, router, runtime) = (engine.start_background()?, http::router(engine, &hub, page), runtime()?);
        let accept = {
            let _entered = runtime.enter();
            connection::accept(listener, tls, router, hub.clone()).map_err(failed)?
        };
        let accepting = runtime.spawn(accept);
        Ok(Self {
            url,
            hub,
            accepting: Some((runtime, accepting)),
            _subscription: subscription,
            _background: background,
        })
    }

    /// As `http://127.0.0.1:7707`.
    pub fn url(&self) -> &str {
        &self.url
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.hub.close();
        if let Some((runtime, accepting)) = self.accepting.take() {
            drop(runtime.block_on(async { tokio::time::timeout(LAST_CALLS, accepting).await }));
            runtime.shutdown_timeout(Duration::from_secs(1));
        }
    }
}

fn runtime() -> Result<tokio::runtime::Runtime> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().max_blocking_threads(capacity::THREADS).enable_all().build();
    runtime.map_err(|cause| Error::internal(format!("No threads could be started: {cause}.")))
}

/// The engine is synchronous, so each call into it gets a thread.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let ended = tokio::task::spawn_blocking(work).await;
    ended.map_err(|_| {
        Error::internal(
            "loupe failed while it handled this call. Check whether it took effect. The server's output says where.",
        )
    })?
}

fn no_temporary_file(cause: std::io::Error) -> Error {
    Error::file("use a temporary file in", &std::env::temp_dir(), &cause)
}

fn bind(listen: &Listen) -> Result<TcpListener> {
    let address = &listen.address;
    let found: Vec<SocketAddr> = address.to_socket_addrs().map(Iterator::collect).map_err(|cause| {
        Error::invalid(format!("'{address}' is not an address to listen on ({cause}). Write it as 127.0.0.1:7707."))
    })?;
    if matches!(listen.protection, Protection::None) && !found.iter().all(|found| found.ip().is_loopback()) {
        return Err(Error::invalid(format!(
            "Other machines can reach {address}, and tokens would travel in the clear. Pass --cert and --key, or \
             --behind-proxy if a proxy in front provides TLS."
        )));
    }
    TcpListener::bind(&found[..]).map_err(|cause| {
        Error::conflict(format!("loupe cannot listen on {address}: {cause}. Choose another address with --listen."))
    })
}
