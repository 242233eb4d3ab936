//! Stands in for `encoder/` in a build that lacks its feature. No encoder loads, so the judge goes by spelling.

use super::encoding::Encoding;
use super::hub::Files;
use crate::domain::error::Error;

pub enum Encoder {}

pub fn refuse() -> Result<Encoder, String> {
    Err(Error::not_built("encoder").message.trim_end_matches('.').into())
}

impl Encoder {
    pub fn load(_: &Files, _: &Encoding) -> Result<Self, String> {
        refuse()
    }

    pub fn encode(&self, _: &[&str], _: &Encoding) -> Result<Vec<Vec<f32>>, String> {
        match *self {}
    }
}
