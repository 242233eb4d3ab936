//! Stands in for `workbook/` in a build that lacks its feature.

use std::io::Write;
use std::path::Path;

use super::header::Header;
use super::{Input, ReadOptions, Sink};
use crate::domain::error::{Error, Result};
use crate::domain::tables::table::Field;

pub fn read(_: &Input, _: &ReadOptions, _: Header, _: &mut dyn Sink) -> Result<usize> {
    Err(Error::not_built("workbooks"))
}

pub fn has_several_sheets(_: &Path) -> bool {
    false
}

pub enum Sheet {}

impl Sheet {
    pub fn new(_: &[Field], _: bool) -> Result<Self> {
        Err(Error::not_built("workbooks"))
    }

    pub fn row(&mut self, _: u32, _: &[Field], _: &[Option<String>]) -> Result<()> {
        match *self {}
    }

    pub fn save(self, _: &mut dyn Write) -> Result<()> {
        match self {}
    }
}
