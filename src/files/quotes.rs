//! Checks the quoting of delimited text on its way to the parser.
//!
//! The `csv` crate never refuses: it reads on past a stray quote, and so joins rows or drops characters without a word.

use std::io::{self, Read};

use super::Quotes;
use crate::domain::error::Error;

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// At the start of a cell.
    Start,
    /// In a cell that does not start with a quote. A quote in it is a character.
    Bare,
    Quoted,
    /// After a quote in a quoted cell, which closes it unless another follows.
    Closed,
    /// After spaces that follow the closing quote.
    Trailing,
}

/// Passes on well-formed text, with doubled quotes in place of backslashes. Its `io::Error` holds an [`Error`].
pub struct Checked<R> {
    inner: R,
    delimiter: u8,
    quotes: Quotes,
    state: State,
    is_escaped: bool,
    line: u64,
    /// The line of the latest opening quote.
    opened: u64,
    /// Rewritten text that has not been passed on yet.
    rewritten: io::Cursor<Vec<u8>>,
}

impl<R: Read> Checked<R> {
    /// The text has to end in a line break.
    pub fn new(inner: R, delimiter: u8, quotes: Quotes) -> Self {
        let (state, rewritten) = (State::Start, io::Cursor::default());
        Self { inner, delimiter, quotes, state, is_escaped: false, line: 1, opened: 1, rewritten }
    }

    fn ends_cell(&self, byte: u8) -> bool {
        byte == self.delimiter || matches!(byte, b'\n' | b'\r')
    }

    fn refusal(&self, problem: &str) -> io::Error {
        let other = if self.quotes == Quotes::Double { "--quotes backslash" } else { "--quotes double" };
        let message = format!(
            "line {}: a quote opens a cell here, and {problem}. Mend it, or say how the file writes quotes: {other}, or \
             --quotes none if they are just text.",
            self.opened
        );
        io::Error::other(Error::invalid(message).with("line", self.opened))
    }

    fn step(&mut self, byte: u8) -> io::Result<()> {
        self.state = match (self.state, byte) {
            (State::Start, b'"') => {
                self.opened = self.line;
                State::Quoted
            }
            (State::Quoted, b'"') => State::Closed,
            (State::Quoted, _) | (State::Closed, b'"') => State::Quoted,
            _ if self.ends_cell(byte) => State::Start,
            (State::Start | State::Bare, _) => State::Bare,
            (State::Closed | State::Trailing, b' ') => State::Trailing,
            _ if self.line == self.opened => return Err(self.refusal("text follows the quote that closes it")),
            _ => return Err(self.refusal(&format!("the next quote, in line {}, does not end it", self.line))),
        };
        self.line += u64::from(byte == b'\n');
        Ok(())
    }

    /// Of a run with no quote in it, only the last byte can change the state.
    fn check(&mut self, mut text: &[u8]) -> io::Result<()> {
        while !text.is_empty() {
            let is_closing = matches!(self.state, State::Closed | State::Trailing);
            let run = if is_closing { 0 } else { memchr::memchr(b'"', text).unwrap_or(text.len()).saturating_sub(1) };
            if run > 0 && self.state == State::Start {
                self.state = State::Bare;
            }
            self.line += text[..run].iter().filter(|byte| **byte == b'\n').count() as u64;
            self.step(text[run])?;
            text = &text[run + 1..];
        }
        Ok(())
    }

    /// Every cell is written in quotes, since a backslash may stand before a separator in one that has none.
    fn rewrite(&mut self, text: &[u8]) -> io::Result<Vec<u8>> {
        let mut out = Vec::new();
        for &byte in text {
            let before = self.state;
            if before == State::Start {
                out.push(b'"');
            }
            let is_escaped = std::mem::take(&mut self.is_escaped);
            let is_literal = is_escaped && (matches!(byte, b'"' | b'\\') || self.ends_cell(byte));
            self.step(if is_literal { b'x' } else { byte })?;
            self.line += u64::from(is_literal && byte == b'\n');
            match (before, self.state, byte) {
                (_, _, b'\\') if !is_escaped => self.is_escaped = true,
                (_, State::Start, _) => out.extend([b'"', byte]),
                (State::Start, State::Quoted, _) | (_, State::Closed | State::Trailing, _) => {}
                (_, _, b'"') => out.extend(b"\"\""),
                _ if is_escaped && !is_literal => out.extend([b'\\', byte]),
                _ => out.push(byte),
            }
        }
        Ok(out)
    }
}

impl<R: Read> Read for Checked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let length @ 1.. = self.rewritten.read(buffer)? {
                return Ok(length);
            }
            let length = self.inner.read(buffer).map_err(|cause| match (cause.kind(), self.state) {
                (io::ErrorKind::FileTooLarge, State::Quoted) => self.refusal("it is not closed within 16 MiB"),
                _ => cause,
            })?;
            match self.quotes {
                _ if length == 0 && self.state == State::Quoted => return Err(self.refusal("it never closes")),
                Quotes::Backslash if length > 0 => self.rewritten = io::Cursor::new(self.rewrite(&buffer[..length])?),
                Quotes::Double => return self.check(&buffer[..length]).map(|()| length),
                _ => return Ok(length),
            }
        }
    }
}
