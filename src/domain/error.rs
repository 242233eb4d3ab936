use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::json::Json;

/// The result of anything that can fail in loupe.
pub type Result<T, E = Error> = std::result::Result<T, E>;

names! {
    /// The kind of a failure, for programs to branch on.
    #[non_exhaustive]
    pub enum Code {
        Invalid = "invalid",
        GuardrailContextRequired = "guardrail_context_required",
        Unauthenticated = "unauthenticated",
        Forbidden = "forbidden",
        Disabled = "disabled",
        RejectedByPerson = "rejected_by_person",
        NotFound = "not_found",
        Conflict = "conflict",
        Held = "held",
        TooLarge = "too_large",
        MethodFailed = "method_failed",
        Limit = "limit",
        BudgetExceeded = "budget_exceeded",
        Internal = "internal",
        ProviderRejected = "provider_rejected",
        ProviderUnavailable = "provider_unavailable",
        Timeout = "timeout",
        /// A client could not reach its server. No server sends this.
        Unreachable = "unreachable",
    }
}

/// Every failure: a code, a message that names the cause and the next step, and details for programs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Error {
    /// The kind of failure, for a program to branch on.
    pub code: Code,
    /// The cause and the next step, for a person.
    pub message: String,
    /// An object with more facts, such as a limit. It may be empty.
    pub details: Box<Json>,
}

impl Error {
    /// An error with no details. The message should give the cause, and then the next step.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), details: Box::new(Json::object([])) }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::Invalid, message)
    }

    pub(crate) fn forbidden(message: impl Into<String>) -> Self {
        Self::new(Code::Forbidden, message)
    }

    pub(crate) fn not_found(message: impl Into<String>) -> Self {
        Self::new(Code::NotFound, message)
    }

    pub(crate) fn conflict(message: impl Into<String>) -> Self {
        Self::new(Code::Conflict, message)
    }

    pub(crate) fn too_large(message: impl Into<String>) -> Self {
        Self::new(Code::TooLarge, message)
    }

    pub(crate) fn internal(message: impl Into<String>) -> Self {
        Self::new(Code::Internal, message)
    }

    /// For what a build without one of the Cargo features cannot do.
    #[cfg(not(all(feature = "encoder", feature = "mcp", feature = "typescript", feature = "workbooks")))]
    pub(crate) fn not_built(feature: &str) -> Self {
        Self::new(
            Code::Disabled,
            format!("This loupe was built without the feature '{feature}'. Install one that has it."),
        )
    }

    /// A failure to `verb` the file at `path`.
    pub(crate) fn file(verb: &'static str, path: &std::path::Path, cause: &std::io::Error) -> Self {
        use std::io::ErrorKind::*;
        tracing::warn!(kind = %cause.kind(), "cannot {verb} a file");
        let (code, next) = match cause.kind() {
            NotFound => (Code::NotFound, "Check the path."),
            PermissionDenied | ReadOnlyFilesystem => (Code::Forbidden, "Check its permissions."),
            InvalidData => (Code::Invalid, "Save it as UTF-8."),
            IsADirectory | NotADirectory => (Code::Invalid, "Check the path."),
            StorageFull | QuotaExceeded | FileTooLarge => (Code::Internal, "Free some disk space, then try again."),
            _ => (Code::Internal, "Check the disk, then try again."),
        };
        Self::new(code, format!("Cannot {verb} {}: {cause}. {next}", path.display()))
    }

    /// The message without its advice. After a method has run, advice such as "try again" would be wrong.
    pub(crate) fn cause(&self) -> &str {
        first_sentence(&self.message)
    }

    /// The code, and a provider's HTTP status. The message is never logged, since it can quote users' text.
    pub(crate) fn for_log(&self) -> String {
        match self.details.get("status").and_then(Json::as_f64) {
            Some(status) => format!("{} (HTTP {status})", self.code),
            None => self.code.to_string(),
        }
    }

    /// As programs get it.
    pub(crate) fn body(&self) -> Json {
        Json::object([("error", Json::of(self).unwrap_or_default())])
    }

    pub(crate) fn with(mut self, key: &str, value: impl Into<Json>) -> Self {
        if let Json::Object(details) = self.details.as_mut() {
            details.insert(key.to_owned(), value.into());
        }
        self
    }

    /// Marks a provider's failure as caused by this one input, so that others may succeed and a repeat would not.
    pub(crate) fn caused_by_input(self) -> Self {
        self.with("causedByInput", true)
    }

    pub(crate) fn is_caused_by_input(&self) -> bool {
        self.code == Code::TooLarge || self.details.get("causedByInput").is_some()
    }

    /// Says where the failure was found, in front of the message.
    pub(crate) fn at(mut self, place: impl std::fmt::Display) -> Self {
        self.message = format!("{place}: {}", self.message);
        self
    }
}

/// loupe's messages give the cause in their first sentence, and the next step after it.
pub fn first_sentence(message: &str) -> &str {
    message.find(". ").map_or(message, |end| &message[..=end])
}
