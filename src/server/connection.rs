//! Sockets and TLS. A connection that stalls before its request is whole is closed, and costs no thread meanwhile.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::hub::Hub;
use super::socket::{LARGE_HEADERS_AT_ONCE, Socket};
use crate::domain::error::{Error, Result};
use crate::domain::limits;
use crate::files::read_text;
use crate::sys::sockets;

const HEADER_BYTES: usize = 128 << 10;
/// How long a refused client may go on sending. Closing at once could reset the connection before it reads why.
const LINGER: Duration = Duration::from_secs(2);
/// The descriptors that connections leave for the database, commands and webhooks.
const SPARE_FILES: u64 = 256;
const MOST_CONNECTIONS: u64 = 10_000;

pub fn acceptor(certificate: &Path, key: &Path) -> Result<TlsAcceptor> {
    let not_pem = |path: &Path, what: &str| Error::invalid(format!("{} holds no {what} in PEM form.", path.display()));
    let chain = CertificateDer::pem_slice_iter(read_text(certificate)?.as_bytes()).collect::<Result<Vec<_>, _>>();
    let chain = chain.ok().filter(|chain| !chain.is_empty()).ok_or_else(|| not_pem(certificate, "certificate"))?;
    let private = PrivateKeyDer::from_pem_slice(read_text(key)?.as_bytes());
    let private = private.map_err(|_| not_pem(key, "unencrypted private key"))?;
    let config =
        ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into()).with_safe_default_protocol_versions();
    let config =
        config.and_then(|config| config.with_no_client_auth().with_single_cert(chain, private)).map_err(|cause| {
            Error::invalid(format!("{} is not the key of {} ({cause}).", key.display(), certificate.display()))
        })?;
    Ok(Arc::new(config).into())
}

/// Long polls hold a descriptor each, and the usual soft limit is 1,024.
fn room_for_connections() -> usize {
    sockets::raise_file_limit(MOST_CONNECTIONS + SPARE_FILES).saturating_sub(SPARE_FILES).clamp(64, MOST_CONNECTIONS)
        as usize
}

/// Ends once the hub has closed and the calls under way are answered.
pub fn accept(
    listener: std::net::TcpListener,
    tls: Option<TlsAcceptor>,
    router: Router,
    hub: Hub,
) -> std::io::Result<impl Future<Output = ()>> {
    listener.set_nonblocking(true)?;
    // The standard backlog of 128 drops connections when many programs come back at once.
    sockets::set_backlog(&listener, 4_096)?;
    let (listener, room) = (tokio::net::TcpListener::from_std(listener)?, room_for_connections());
    Ok(async move {
        let (mut connections, large_headers) = (JoinSet::new(), Arc::new(Semaphore::new(LARGE_HEADERS_AT_ONCE)));
        loop {
            let accepted = tokio::select! {
                accepted = listener.accept(), if connections.len() < room => accepted,
                Some(_) = connections.join_next() => continue,
                () = hub.closed() => break,
            };
            let Ok((socket, _)) = accepted else {
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            };
            let (tls, router, hub, large_headers) = (tls.clone(), router.clone(), hub.clone(), large_headers.clone());
            drop(socket.set_nodelay(true));
            connections.spawn(async move {
                let Some(tls) = tls else { return serve(socket, router, &hub, large_headers).await };
                if let Ok(Ok(secured)) = timeout(limits::HEADERS_TIME, tls.accept(socket)).await {
                    serve(secured, router, &hub, large_headers).await;
                }
            });
        }
        drop(listener);
        while connections.join_next().await.is_some() {}
    })
}

async fn serve(
    mut socket: impl AsyncRead + AsyncWrite + Unpin,
    router: Router,
    hub: &Hub,
    large_headers: Arc<Semaphore>,
) {
    let (router, is_in_request) = (TowerToHyperService::new(router), Arc::new(AtomicBool::new(false)));
    let service = service_fn(|request| {
        is_in_request.store(true, Ordering::SeqCst);
        let (reply, is_in_request) = (router.call(request), is_in_request.clone());
        async move {
            let reply = reply.await;
            is_in_request.store(false, Ordering::SeqCst);
            reply
        }
    });
    let mut settings = http1::Builder::new();
    settings.timer(TokioTimer::new()).header_read_timeout(limits::HEADERS_TIME).max_buf_size(HEADER_BYTES);
    {
        let limited = Socket::new(&mut socket, is_in_request.clone(), large_headers);
        let mut connection = std::pin::pin!(settings.serve_connection(TokioIo::new(limited), service));
        tokio::select! {
            _ = connection.as_mut() => {}
            () = hub.closed() => {
                connection.as_mut().graceful_shutdown();
                return drop(connection.await);
            }
        }
    }
    let linger = async {
        drop(socket.shutdown().await);
        tokio::io::copy(&mut socket, &mut tokio::io::sink()).await
    };
    drop(timeout(LINGER, linger).await);
}
