//! Sends a request again after a failure that may pass. It is for requests that are safe to repeat.

use std::time::{Duration, Instant};

use crate::domain::error::{Error, Result};

const RETRIES: u32 = 2;

/// Why one attempt failed.
pub struct Failure {
    pub error: Error,
    /// Whether the same request may succeed later.
    pub is_transient: bool,
    /// How long the provider asked the client to wait.
    pub wait: Option<Duration>,
}

impl Failure {
    pub fn transient(error: Error) -> Self {
        Self { error, is_transient: true, wait: None }
    }

    pub fn permanent(error: Error) -> Self {
        Self { error, is_transient: false, wait: None }
    }

    fn into_error(self) -> Error {
        match self.wait {
            Some(wait) => self.error.with("retryAfterSeconds", wait.as_secs()),
            None => self.error,
        }
    }
}

/// Makes up to three attempts, and starts none after `deadline`.
///
/// `backoff` is the pause before the second, unless the provider names one. It doubles, and is shortened by up to a
/// quarter at random, so that clients which failed together do not come back together.
pub fn with_retries<T>(
    backoff: Duration,
    deadline: Instant,
    mut attempt: impl FnMut() -> Result<T, Failure>,
) -> Result<T> {
    let mut retries = 0;
    loop {
        let failure = match attempt() {
            Ok(value) => return Ok(value),
            Err(failure) => failure,
        };
        let pause = failure.wait.unwrap_or(backoff.mul_f64(f64::from(1 << retries) * (1.0 - fastrand::f64() / 4.0)));
        let will_retry = failure.is_transient && retries < RETRIES && Instant::now() + pause < deadline;
        tracing::warn!(error = %failure.error.for_log(), attempt = retries + 1, will_retry, "a request failed");
        if !will_retry {
            return Err(failure.into_error());
        }
        std::thread::sleep(pause);
        retries += 1;
    }
}
