//! How the domain's types and SQLite's errors cross the boundary.

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSql, ToSqlOutput, ValueRef};
use serde::{Serialize, de::DeserializeOwned};

use super::read_limit;
use crate::domain::answer::AnswerStatus;
use crate::domain::answer::question::QuestionType;
use crate::domain::assurance::ProofState;
use crate::domain::columns::acceptance::ReviewKind;
use crate::domain::columns::cell::CellStatus;
use crate::domain::columns::provenance::How;
use crate::domain::config::settings::Use;
use crate::domain::error::{Code, Error};
use crate::domain::event::Happening;
use crate::domain::guardrail::card::CardStatus;
use crate::domain::ids::{
    AppId, BacktestId, CardId, DecisionId, FieldId, ItemId, OpinionId, ProofId, ReviewId, RowId, RunId, TableId, TaskId,
};
use crate::domain::json::Json;
use crate::domain::log::{HumanOutcome, Topic};
use crate::domain::memory;
use crate::domain::queue::backtest::CaseOutcome;
use crate::domain::queue::proposal::{Mode, Outcome, Resolution, Status, Verdict};
use crate::domain::queue::withheld::WithheldKind;
use crate::domain::tables::table::Kind;
use crate::domain::time::Timestamp;

macro_rules! as_integer {
    ($($name:ident),+) => {$(
        impl ToSql for $name {
            fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
                self.0.to_sql()
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                value.as_i64().map(Self)
            }
        }
    )+};
}

macro_rules! as_text {
    ($($name:ident),+) => {$(
        impl ToSql for $name {
            fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
                Ok(self.as_str().into())
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                value.as_str()?.parse().map_err(FromSqlError::other)
            }
        }
    )+};
}

as_integer!(BacktestId, OpinionId);
as_integer!(AppId, CardId, TaskId, DecisionId, FieldId, ItemId, ProofId, ReviewId, RowId, RunId, TableId, Timestamp);
as_text!(AnswerStatus, CellStatus, HumanOutcome, Kind, Mode, Outcome, QuestionType, Resolution, Status);
as_text!(CardStatus, CaseOutcome, Happening, How, ProofState, ReviewKind, Topic, Use, Verdict, WithheldKind);

impl ToSql for Json {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        packed(self)
    }
}

impl FromSql for Json {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        json_text(value)?.parse().map_err(FromSqlError::other)
    }
}

fn json_text(value: ValueRef<'_>) -> FromSqlResult<&str> {
    let text = value.as_str()?;
    read_limit::charge(|| memory::of_text(text)).map(|()| text)
}

fn packed(value: &impl Serialize) -> rusqlite::Result<ToSqlOutput<'static>> {
    serde_json::to_string(value).map(Into::into).map_err(|cause| rusqlite::Error::ToSqlConversionFailure(cause.into()))
}

/// A typed value, kept as JSON text.
pub struct Packed<T>(pub T);

impl<T: Serialize> ToSql for Packed<T> {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        packed(&self.0)
    }
}

impl<T: DeserializeOwned> FromSql for Packed<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(json_text(value)?).map(Self).map_err(FromSqlError::other)
    }
}

/// Reads a column that holds a [`Packed`] value. NULL reads as JSON's `null`.
pub fn unpack<T: DeserializeOwned>(row: &rusqlite::Row, column: impl rusqlite::RowIndex) -> rusqlite::Result<T> {
    let value = row.get_ref(column)?;
    let value = if value == ValueRef::Null { ValueRef::Text(b"null") } else { value };
    Ok(Packed::column_result(value)?.0)
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        use rusqlite::ErrorCode::*;
        if let Some(ambiguity) = super::filter::ambiguity(&cause) {
            return ambiguity;
        }
        const DAMAGED: (Code, &str, &str) =
            (Code::Internal, "is damaged", "Put a backup in its place with `loupe restore`.");
        // The text that comes with SQLite's code can quote a value, so it is not logged.
        tracing::warn!(sqlite = cause.sqlite_error().map(tracing::field::display), "the database failed");
        let (code, problem, next) = match cause.sqlite_error_code() {
            Some(DatabaseBusy | DatabaseLocked) => {
                (Code::Timeout, "is locked by another process", "Nothing was changed. Try again when it is done.")
            }
            Some(DiskFull) => (Code::Internal, "has no room", "Nothing was changed. Free some disk space."),
            Some(SystemIoFailure) => {
                (Code::Internal, "could not be read or written", "Check that its disk has room, and is sound.")
            }
            Some(ReadOnly | CannotOpen | PermissionDenied) => {
                (Code::Forbidden, "cannot be written", "Check the permissions of the .loupe folder.")
            }
            Some(DatabaseCorrupt | NotADatabase) => DAMAGED,
            None if matches!(cause, rusqlite::Error::FromSqlConversionFailure(..)) => DAMAGED,
            _ => (Code::Internal, "failed", "Nothing was changed."),
        };
        Self::new(code, format!("The workspace's database {problem} ({cause}). {next}"))
    }
}
