//! Import and export. Each goes through a temporary file, so that a slow client holds no transaction open.

use std::io::{Seek, Write};

use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::io::AsyncReadExt;

use super::arguments::Shape;
use super::blocking;
use super::http::{Served, json, query, read_body};
use crate::domain::error::{Error, Result};
use crate::domain::filter::Filter;
use crate::domain::json::Arguments;
use crate::domain::limits;
use crate::engine::tables::{Export, Import};
use crate::engine::{Answered, Operation};
use crate::files::Format;
use crate::remote::ROWS_HEADER;

fn no_room(cause: std::io::Error) -> Error {
    Error::file("use a temporary file in", &std::env::temp_dir(), &cause)
}

pub async fn import(State(served): State<Served>, request: Request) -> Result<Response> {
    let (head, body) = request.into_parts();
    let session = served.admit(&head.headers, Some(Import::ABOUT)).await?;
    let (arguments, extras) = Shape::of::<Import>().read(query(&head.uri), Arguments::default())?;
    let (asked, mut file) = (arguments.to::<Import>()?, tempfile::NamedTempFile::new().map_err(no_room)?);
    let keep = |chunk: Bytes| tokio::task::block_in_place(|| file.write_all(&chunk)).map_err(no_room);
    read_body(&head, body, limits::UPLOAD_BYTES, keep).await?;
    let imported = blocking(move || {
        let (path, name) = (file.path().into(), asked.name.clone().or(Some("the request's body".into())));
        session.under(extras.mandate).run(Import { path, name, ..asked })
    });
    Ok(json(Answered::plain(&imported.await?)?.json))
}

#[derive(Deserialize, JsonSchema)]
pub struct Exporting {
    table: String,
    /// CSV, if left out.
    format: Option<Format>,
    #[serde(rename = "where")]
    filter: Option<Filter>,
    /// Adds `_id`, `_createdAt` and `_updatedAt`.
    #[serde(default)]
    ids: bool,
    /// Adds each AI cell's status, suggestion, confidence and reviewer.
    #[serde(default)]
    details: bool,
    /// Leaves text that a spreadsheet would run as a formula as it is.
    #[serde(default)]
    raw: bool,
}

pub async fn export(State(served): State<Served>, request: Request) -> Result<Response> {
    let (head, _) = request.into_parts();
    let session = served.admit(&head.headers, Some(Export::ABOUT)).await?;
    let Exporting { table, format, filter, ids, details, raw } =
        Shape::of::<Exporting>().read(query(&head.uri), Arguments::default())?.0.to()?;
    let format = format.unwrap_or(Format::Csv);
    let (rows, length, file) = blocking(move || {
        let mut file = tempfile::tempfile().map_err(no_room)?;
        let rows = session.run(Export { table, format, filter, ids, details, raw, out: &mut file })?.rows;
        file.stream_position().and_then(|length| file.rewind().map(|()| (rows, length, file))).map_err(no_room)
    })
    .await?;
    let chunks = futures_util::stream::try_unfold(tokio::fs::File::from_std(file), async |mut file| {
        let mut chunk = Vec::with_capacity(1 << 18);
        file.read_buf(&mut chunk).await.map(|length| (length > 0).then_some((chunk, file)))
    });
    let media = match format {
        Format::Csv => "text/csv; charset=utf-8",
        Format::Tsv => "text/tab-separated-values; charset=utf-8",
        Format::Json => "application/json",
        Format::Jsonl => "application/jsonl",
        Format::Xlsx => "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    };
    let headers = [(CONTENT_TYPE, media.into()), (CONTENT_LENGTH, length.to_string())];
    Ok((headers, [(ROWS_HEADER, rows.to_string())], Body::from_stream(chunks)).into_response())
}
