//! Evens out how a text file was saved, on its way to a parser.

use std::io::{self, Read};

/// In a file whose lines end in CR LF or CR, turns each into LF, inside cells too.
pub struct Tidy<R> {
    inner: R,
    converts: bool,
    /// The separator after which spaces are dropped, outside quotes.
    padded: Option<u8>,
    after_cr: bool,
    after_separator: bool,
    in_quotes: bool,
}

impl<R: Read> Tidy<R> {
    /// `sample` is the start of the same text.
    pub fn new(inner: R, sample: &[u8], padded: Option<u8>) -> Self {
        let converts = sample.iter().find(|byte| matches!(byte, b'\r' | b'\n')) == Some(&b'\r');
        Self { inner, converts, padded, after_cr: false, after_separator: false, in_quotes: false }
    }

    fn pass(&mut self, byte: u8) -> Option<u8> {
        let after_cr = std::mem::replace(&mut self.after_cr, self.converts && byte == b'\r');
        match byte {
            b'\n' if after_cr => return None,
            b' ' if self.after_separator => return None,
            b'"' => self.in_quotes = !self.in_quotes,
            _ => {}
        }
        self.after_separator = Some(byte) == self.padded && !self.in_quotes;
        Some(if self.after_cr { b'\n' } else { byte })
    }
}

impl<R: Read> Read for Tidy<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.inner.read(buffer)?;
            if length == 0 || !(self.converts || self.padded.is_some()) {
                return Ok(length);
            }
            let mut kept = 0;
            for i in 0..length {
                if let Some(byte) = self.pass(buffer[i]) {
                    buffer[kept] = byte;
                    kept += 1;
                }
            }
            if kept > 0 {
                return Ok(kept);
            }
        }
    }
}
