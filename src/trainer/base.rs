//! Finds a base, and whether this machine can train it, without fetching its weights.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::domain::error::{Error, Result};
use crate::domain::json::Json;
use crate::domain::text::words;
use crate::domain::training::tuning::{Room, known_base, stated_size};
use crate::net::{self, hub};

pub struct Base {
    /// The hub's name, or a folder's whole path.
    pub name: String,
    pub is_folder: bool,
    /// Billions of parameters, if that can be told without asking the hub.
    size: Option<f64>,
}

impl Base {
    /// With `is_elsewhere`, a folder need not be on this machine.
    pub fn find(name: &str, root: &Path, is_elsewhere: bool) -> Result<Self> {
        if let Some(folder) =
            crate::sys::disk::canonical(&root.join(name)).ok().filter(|folder| folder.join("config.json").is_file())
        {
            let weights = folder.read_dir().into_iter().flatten().flatten().map(|file| file.path());
            let weights = weights.filter(|file| file.extension().is_some_and(|kind| kind == "safetensors"));
            // Most are published in 16 bits.
            let size = weights.filter_map(|file| file.metadata().ok()).map(|meta| meta.len() as f64 / 2e9).sum();
            return Ok(Self { name: folder.display().to_string(), is_folder: true, size: Some(size) });
        }
        match known_base(name) {
            Some((name, size)) => Ok(Self { name: name.into(), is_folder: false, size: Some(size) }),
            None if is_elsewhere || hub::is_name(name) => Ok(Self { name: name.into(), is_folder: false, size: None }),
            None => Err(Error::not_found(format!(
                "The base '{}' is no short name such as qwen3.5-4b, no hub name such as owner/model, and no folder with \
                 a config.json. Correct it under [methods.tuning].",
                words::excerpt(name)
            ))),
        }
    }

    pub fn check_room(&self) -> Result<()> {
        let check = |size: Option<f64>| room().zip(size).map_or(Ok(()), |(room, size)| room.check(&self.name, size));
        check(self.size.or(stated_size(&self.name)))?;
        if self.size.is_some() || hub::is_offline() { Ok(()) } else { check(self.size_on_hub()?) }
    }

    /// `None` if the hub cannot be reached, since the weights may be in its cache.
    fn size_on_hub(&self) -> Result<Option<f64>> {
        let Ok(url) = hub::url(&format!("api/models/{}", self.name)).parse() else { return Ok(None) };
        match hub::signed(net::client(&url, Some(Duration::from_secs(10)))?.get(url)).send() {
            Ok(reply) if [401, 403, 404].contains(&reply.status().as_u16()) => Err(Error::not_found(format!(
                "The hub has no model {}, or keeps it from you. Correct `base`, or set HF_TOKEN.",
                self.name
            ))),
            Ok(reply) => {
                let about = net::body(reply).ok().and_then(|text| text.parse::<Json>().ok());
                Ok(about.and_then(|about| about.get("safetensors")?.get("total")?.as_f64()).map(|total| total / 1e9))
            }
            Err(_) => Ok(None),
        }
    }
}

/// The first GPU's memory, or else the machine's, within its container's limit. `None` if it cannot be told.
fn room() -> Option<Room> {
    let number = |text: &str| text.split_whitespace().next()?.parse::<f64>().ok();
    let asked = Command::new("nvidia-smi").args(["--query-gpu=memory.total", "--format=csv,noheader,nounits"]).output();
    if let Some(mebibytes) = asked.ok().and_then(|output| number(&String::from_utf8_lossy(&output.stdout))) {
        return Some(Room { gigabytes: mebibytes * 1.048_576e-3, is_gpu: true });
    }
    Some(Room { gigabytes: crate::sys::memory::total_bytes()? as f64 / 1e9, is_gpu: false })
}
