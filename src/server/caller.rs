//! One request of one actor: it is admitted by its token, and runs in its turn.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;

use super::blocking;
use super::capacity::{Capacity, SMALL_READ_BYTES, Share, Turn};
use super::http::Served;
use crate::domain::actor::Actor;
use crate::domain::error::{Code, Error, Result};
use crate::engine::{About, Identity, Session, with_read_limit, with_wait_limit};

#[derive(Clone)]
pub struct Caller {
    pub session: Session,
    pub capacity: Arc<Capacity>,
    pub share: Share,
    /// How much longer the call may wait, for its turns and for the write lock together.
    wait_left: Duration,
}

impl Served {
    /// The bearer, if they may do what `about` asks.
    pub async fn admit(&self, headers: &HeaderMap, about: Option<About>) -> Result<Caller> {
        let header = headers.get(AUTHORIZATION).and_then(|header| header.to_str().ok()?.split_once(' '));
        let token = header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).ok_or_else(|| {
            let message =
                "This takes a token, as `Authorization: Bearer …`. An admin makes one with `loupe actors add`.";
            Error::new(Code::Unauthenticated, message)
        })?;
        self.admit_token(token.1.trim(), about).await.map(|(caller, _)| caller)
    }

    pub async fn admit_token(&self, token: &str, about: Option<About>) -> Result<(Caller, Actor)> {
        let session = self.engine.session(Identity::Token(token.into())).served();
        let (actor, session) = self.capacity.lookups.run(move || Ok((session.actor()?, session))).await?;
        if let Some(about) = about {
            about.check(&actor)?;
        }
        let (capacity, share) = (self.capacity.clone(), self.capacity.share_of(&actor));
        Ok((Caller { session, capacity, share, wait_left: self.engine.lock_wait() }, actor))
    }
}

impl Caller {
    /// Runs `work`, which takes microseconds, with the caller's session.
    pub async fn look_up<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let session = self.session.clone();
        self.capacity.lookups.run(move || work(&session)).await
    }

    /// Waits for `turn`, and counts that time against the call's one wait.
    pub async fn wait_for<T>(&mut self, turn: impl Future<Output = T>) -> Result<T> {
        let started = Instant::now();
        // A free turn is taken even if no time is left.
        let turn = tokio::time::timeout(self.wait_left.max(Duration::from_millis(1)), turn).await;
        self.wait_left = self.wait_left.saturating_sub(started.elapsed());
        turn.map_err(|_| {
            let message = "The server was busy with earlier calls for too long, as it is while the database is \
                           locked by another process. Nothing was changed. Try again.";
            Error::new(Code::Timeout, message)
        })
    }

    /// Runs an operation on a thread, in its turn. A read may be started twice.
    pub async fn run<T: Send + 'static>(
        self,
        about: About,
        work: impl Fn(&Session) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        if about.is_read { self.read(work).await } else { self.write(work).await }
    }

    pub async fn write<T: Send + 'static>(
        mut self,
        work: impl FnOnce(&Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let share = self.share.clone();
        let turns = self.wait_for(async { [share.writes.take().await, share.kind.writes.take().await] }).await?;
        in_turn(turns, move || with_wait_limit(self.wait_left, || work(&self.session))).await
    }

    async fn read<T: Send + 'static>(
        mut self,
        work: impl Fn(&Session) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let (capacity, share, session) = (self.capacity.clone(), self.share.clone(), self.session.clone());
        let work = Arc::new(move || work(&session));
        let turns = self.wait_for(async { [share.reads.take().await, capacity.reads.take().await] }).await?;
        let small = work.clone();
        if let Some(reply) = in_turn(turns, move || with_read_limit(SMALL_READ_BYTES, || small()).transpose()).await? {
            return Ok(reply);
        }
        // An actor's large reads wait among themselves first, so that one actor cannot fill the queue for the thread.
        let turns = self.wait_for(async { [share.large_read.take().await, capacity.large_read.take().await] }).await?;
        in_turn(turns, move || work()).await
    }
}

/// The turns last until `work` ends, even if the client has hung up.
async fn in_turn<T: Send + 'static>(turns: [Turn; 2], work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    blocking(move || {
        let _turns = turns;
        work()
    })
    .await
}
