//! Import and export. Each goes through a temporary file, so that a slow client holds no transaction open.

use std::io::{Seek, Write};

use axum::body::Bytes;
use axum::extract::{Request, State};
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Deserialize;

use super::arguments::Shape;
use super::http::{Served, json, query};
use super::no_temporary_file;
use super::reply::SMALLEST_DOWNLOAD;
use super::request::read_body;
use crate::domain::error::Result;
use crate::domain::json::Arguments;
use crate::domain::limits;
use crate::domain::tables::filter::Filter;
use crate::engine::tables::{Export, Import};
use crate::engine::{Answered, Operation};
use crate::files::{Format, ImportOptions};
use crate::remote::ROWS_HEADER;
use crate::sys::Partial;

#[derive(Deserialize, JsonSchema)]
pub struct Importing {
    #[serde(flatten)]
    asked: Import,
    #[serde(flatten)]
    options: ImportOptions,
}

pub async fn import(State(served): State<Served>, request: Request) -> Result<Response> {
    let (head, body) = request.into_parts();
    let caller = served.admit(&head.headers, Some(Import::ABOUT)).await?;
    let (arguments, extras) = Shape::of::<Importing>().read(query(&head.uri), Arguments::default())?;
    let Importing { asked, options } = arguments.to()?;
    let folder = Partial::new_in(&std::env::temp_dir()).map_err(no_temporary_file)?;
    let path = folder.path().join("upload");
    let mut file = std::fs::File::create(&path).map_err(no_temporary_file)?;
    // This goes to the system's cache and is never synced, so it does not need a thread.
    let keep = |chunk: Bytes| file.write_all(&chunk).map_err(no_temporary_file);
    read_body(&head, body, limits::UPLOAD_BYTES, keep).await?;
    let imported = caller.write(move |session| {
        let _kept_while_it_runs = folder;
        let name = asked.name.clone().or(Some("the request's body".into()));
        session.under(extras.mandate).run(Import { path, name, ..asked }.with(options))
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
    /// Starts CSV or TSV with a byte-order mark.
    #[serde(default)]
    bom: bool,
}

pub async fn export(State(served): State<Served>, request: Request) -> Result<Response> {
    let (head, _) = request.into_parts();
    let caller = served.admit(&head.headers, Some(Export::ABOUT)).await?;
    let Exporting { table, format, filter, ids, details, raw, bom } =
        Shape::of::<Exporting>().read(query(&head.uri), Arguments::default())?.0.to()?;
    let format = format.unwrap_or(Format::Csv);
    let exporter = caller.clone();
    let write = move || {
        let reserved = exporter.capacity.temporary_file(&exporter.share, SMALLEST_DOWNLOAD)?;
        let mut file = tempfile::tempfile().map_err(no_temporary_file)?;
        let rows = exporter.session.run(Export { table, format, filter, ids, details, raw, bom, out: &mut file })?.rows;
        let length = file.stream_position().and_then(|length| file.rewind().map(|()| length));
        let length = length.map_err(no_temporary_file)?;
        Ok((rows, length, file, reserved.resized((length as usize).max(SMALLEST_DOWNLOAD))))
    };
    let (rows, length, file, reserved) = caller.capacity.exports.run(write).await?;
    let media = match format {
        Format::Csv => "text/csv; charset=utf-8",
        Format::Tsv => "text/tab-separated-values; charset=utf-8",
        Format::Json => "application/json",
        Format::Jsonl => "application/jsonl",
        Format::Xlsx => "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    };
    let headers = [(CONTENT_TYPE, media.into()), (CONTENT_LENGTH, length.to_string())];
    Ok((headers, [(ROWS_HEADER, rows.to_string())], caller.download(file, reserved)).into_response())
}
