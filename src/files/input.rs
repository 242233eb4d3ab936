//! A file to read, and its bytes as text.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;
use std::rc::Rc;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use sha2::{Digest, Sha256};

use super::{Format, ReadOptions};
use crate::domain::error::{Error, Result};
use crate::domain::limits;
use crate::domain::text::words;

/// A file that can be read more than once. A pipe is copied to a temporary file first, so that a slow
/// writer on its other end holds no database transaction open.
pub struct Input {
    pub name: String,
    file: File,
    format: Option<Format>,
}

/// The file at `path`, or standard input for `-`.
fn source(path: &Path) -> io::Result<Box<dyn Read>> {
    Ok(if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
}

/// Bytes as UTF-8, from `encoding` or from what a byte-order mark says. Invalid UTF-8 is passed on, to be refused.
fn decode(bytes: impl Read, encoding: Option<&'static Encoding>) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes)
}

/// A whole text file of at most 16 MiB, or standard input for `-`.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let most = limits::REQUEST_BYTES as u64 + 1;
    let read = source(path).and_then(|source| decode(source, None).take(most).read_to_end(&mut bytes));
    read.map_err(|cause| Error::file("read", path, &cause))?;
    limits::check_bytes(&path.display().to_string(), bytes.len(), limits::REQUEST_BYTES)?;
    String::from_utf8(bytes).map_err(|cause| {
        let line = cause.as_bytes()[..cause.utf8_error().valid_up_to()].split(|byte| *byte == b'\n').count();
        Error::invalid(format!("{}, line {line}: this is not UTF-8 text. Save it as UTF-8.", path.display()))
    })
}

pub(super) fn not_utf8() -> Error {
    Error::invalid("this is not UTF-8 text. Name its encoding, as in --encoding windows-1252 or --encoding utf-16le.")
}

pub(super) fn unreadable(cause: &io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::FileTooLarge => Error::too_large(format!(
            "a record is over the limit of {} MiB. Look for a quote that is never closed.",
            limits::REQUEST_BYTES / limits::MIB
        )),
        io::ErrorKind::InvalidData => not_utf8(),
        _ => Error::internal(format!("it cannot be read: {cause}.")),
    }
}

impl Input {
    /// `name` stands in for the path, in messages and for the format.
    pub fn open(path: &Path, name: Option<&str>) -> Result<Self> {
        let open = || {
            if path.is_file() {
                return File::open(path);
            }
            let (mut source, mut copy) = (source(path)?, tempfile::tempfile()?);
            io::copy(&mut source, &mut copy).map(|_| copy)
        };
        let file = open().map_err(|cause| Error::file("read", path, &cause))?;
        let path = name.map_or(path, Path::new);
        let name = if path == Path::new("-") { "standard input".into() } else { path.display().to_string() };
        Ok(Self { name, file, format: Format::of_path(path) })
    }

    /// The whole file, from its start.
    pub fn into_file(mut self) -> Result<File> {
        self.file.rewind().map(|()| self.file).map_err(|cause| unreadable(&cause))
    }

    /// The same file, for a reader that has to own it.
    #[cfg(feature = "workbooks")]
    pub(super) fn handle(&self) -> Result<File> {
        self.file.try_clone().map_err(|cause| unreadable(&cause))
    }

    fn bytes(&self) -> Result<BufReader<&File>> {
        (&self.file).rewind().map_err(|cause| unreadable(&cause))?;
        Ok(BufReader::with_capacity(1 << 16, &self.file))
    }

    /// Tells this file, or this sheet of it, from every other.
    pub fn fingerprint(&self, options: &ReadOptions) -> Result<String> {
        let (mut bytes, mut hash) = (self.bytes()?, Sha256::new());
        while let chunk @ [_, ..] = bytes.fill_buf().map_err(|cause| unreadable(&cause))? {
            let length = chunk.len();
            hash.update(chunk);
            bytes.consume(length);
        }
        Ok(words::hex(&hash.finalize()) + &words::fold(options.sheet.as_deref().unwrap_or_default()))
    }

    pub(super) fn text(&self, options: &ReadOptions) -> Result<Metered<impl Read>> {
        let encoding = options.encoding.as_deref().map(|label| {
            let unknown =
                || Error::invalid(format!("'{label}' is not an encoding. Try windows-1252, utf-16le or shift_jis."));
            let alike = || Encoding::for_label(label.replace(['-', '_'], "").as_bytes());
            Encoding::for_label(label.as_bytes()).or_else(alike).ok_or_else(unknown)
        });
        let encoding = encoding.transpose()?.filter(|encoding| *encoding != encoding_rs::UTF_8);
        Ok(Metered { inner: decode(self.bytes()?, encoding), used: Rc::default() })
    }

    /// The start of the text.
    pub(super) fn sample(&self, options: &ReadOptions) -> Result<Vec<u8>> {
        let mut sample = Vec::new();
        self.text(options)?.take(1 << 16).read_to_end(&mut sample).map_err(|cause| unreadable(&cause))?;
        Ok(sample)
    }

    pub(super) fn format(&self, options: &ReadOptions) -> Result<Format> {
        let mut bytes = self.bytes()?;
        match bytes.fill_buf().map_err(|cause| unreadable(&cause))? {
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => return Ok(Format::Xlsx),
            [0x1f, 0x8b, ..] => {
                return Err(Error::invalid("this is compressed. Unpack it, or pipe it in through gunzip."));
            }
            _ => {}
        }
        if options.format.is_none() {
            refuse_other_formats(&self.sample(options)?, &self.name)?;
        }
        match options.format.or(self.format) {
            Some(format) => Ok(format),
            None if matches!(self.sample(options)?.trim_ascii_start(), [b'[' | b'{', ..]) => Ok(Format::Json),
            None => Ok(Format::Csv),
        }
    }
}

/// Formats that would pass for CSV: how each starts in lower case, its name, and what to do.
const OTHER_FORMATS: [(&[&str], &str, &str); 8] = [
    (
        &["<!doctype html", "<html", "<table", "<meta ", "<head>", "<style", "mime-version:"],
        "a web page (HTML)",
        "Open it in a spreadsheet program, and save it as .xlsx or CSV",
    ),
    (&["<?xml"], "XML", "Open it in a spreadsheet program, and save it as .xlsx or CSV"),
    (&["ty  - "], "a list of references in RIS", "Export it as CSV from the reference manager"),
    (&["pmid- "], "a list of references in PubMed's format", "Export it as CSV from the reference manager"),
    (&["@article{", "@book{", "@inproceedings{", "@misc{"], "BibTeX", "Export it as CSV from the reference manager"),
    (&["%pdf-"], "a PDF", "Get its table as .xlsx or CSV"),
    (&["par1\u{15}"], "Parquet", "Save it as CSV or JSON Lines"),
    (&["sqlite format 3\0"], "an SQLite database", "Export its table as CSV"),
];

fn refuse_other_formats(sample: &[u8], name: &str) -> Result<()> {
    let start: Vec<u8> = sample.trim_ascii_start().iter().take(20).map(u8::to_ascii_lowercase).collect();
    // Some databases write lines about the search above the first reference.
    let start = if name.to_lowercase().ends_with(".ris") { b"ty  - " } else { &start[..] };
    match OTHER_FORMATS.iter().find(|(starts, ..)| starts.iter().any(|it| start.starts_with(it.as_bytes()))) {
        Some((_, format, next)) => Err(Error::invalid(format!(
            "this is {format}, which loupe does not read. {next}. If it is CSV after all, pass --format csv."
        ))),
        None => Ok(()),
    }
}

/// Fails once a single record has taken more than the limit, so that one stray quote cannot fill memory.
pub(super) struct Metered<R> {
    inner: R,
    /// Set it to 0 after each record.
    pub used: Rc<Cell<usize>>,
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.used.get() > limits::REQUEST_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let length = self.inner.read(buffer)?;
        self.used.set(self.used.get() + length);
        Ok(length)
    }
}
