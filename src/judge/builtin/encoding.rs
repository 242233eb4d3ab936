//! How an encoder is used: its pooling, its prefix and its longest input. They come from the files that
//! `sentence-transformers` saves with a model.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::hub::Files;
use crate::domain::json::Json;
use crate::domain::text::words;

const POOLING: &str = "1_Pooling/config.json";
const LENGTH: &str = "sentence_bert_config.json";
const PROMPTS: &str = "config_sentence_transformers.json";
/// A model need not have any of them.
pub const SETTINGS_FILES: [&str; 3] = [POOLING, LENGTH, PROMPTS];

/// The digest of the default encoder's files. Only they are known to lose next to nothing in int8.
const DEFAULT_WEIGHTS: &str = "8f3ea4669e8296205e2647c4";
/// For a model that does not say. It is what the default encoder was trained to read.
const USUAL_TOKENS: usize = 256;
/// Attention takes time by the square of the length, so longer inputs are read in windows whatever the model allows.
const MOST_TOKENS: usize = 512;

/// How the vectors of a text's tokens become one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pooling {
    Mean,
    First,
    Last,
    Max,
}

/// All that decides a text's vector. A certificate stores it, and goes on using it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Encoding {
    /// A digest of the weights and the tokenizer. Version 0.1.0 stored none.
    pub weights: Option<String>,
    pub pooling: Pooling,
    pub prefix: String,
    pub max_tokens: usize,
    /// A longer text is read in windows, whose vectors are averaged. Otherwise it is cut.
    pub reads_whole: bool,
    /// What the vectors of all texts have in common, which is taken out of each. It may be empty.
    pub common: Vec<f32>,
    /// Its matrix products are in int8.
    #[serde(default)]
    pub is_int8: bool,
}

impl Encoding {
    /// As version 0.1.0 used every encoder.
    pub fn first_release() -> Self {
        let (weights, prefix, common) = Default::default();
        Self {
            weights,
            pooling: Pooling::Mean,
            prefix,
            max_tokens: USUAL_TOKENS,
            reads_whole: false,
            common,
            is_int8: false,
        }
    }

    /// The error says which file is unusable.
    pub fn read(files: &Files) -> Result<Self, String> {
        let settings = |name: &str| {
            let path = files.settings.join(name);
            if !path.is_file() {
                return Ok(Json::Null);
            }
            let text = std::fs::read_to_string(&path).map_err(|cause| unusable(&path, &cause))?;
            text.trim_start_matches('\u{feff}').parse::<Json>().map_err(|error| unusable(&path, &error.cause()))
        };
        let pooling = pooling_in(&settings(POOLING)?).ok_or_else(|| {
            unusable(&files.settings.join(POOLING), &"loupe knows mean, cls, max and last-token pooling")
        })?;
        let stated = settings(LENGTH)?.get("max_seq_length").and_then(Json::as_f64);
        let max_tokens = stated.map_or(USUAL_TOKENS, |tokens| (tokens as usize).clamp(16, MOST_TOKENS));
        let mut digest = Sha256::new();
        for path in [&files.model, &files.tokenizer] {
            add_samples(&mut digest, path).map_err(|cause| unusable(path, &cause))?;
        }
        let (weights, prefix) = (Some(words::hex(&digest.finalize()[..12])), prefix_in(&settings(PROMPTS)?));
        let is_int8 = weights.as_deref() == Some(DEFAULT_WEIGHTS);
        Ok(Self { weights, pooling, prefix, max_tokens, reads_whole: true, common: Vec::new(), is_int8 })
    }

    /// What stored vectors are kept under. They are stored before `common` is taken out.
    pub fn id(&self) -> String {
        let Self { weights, pooling, prefix, max_tokens, reads_whole, common: _, is_int8 } = self;
        let precision = if *is_int8 { "int8 " } else { "" };
        words::hex(
            &words::sha256(&format!("{precision}{weights:?} {pooling:?} {max_tokens} {reads_whole} {prefix}"))[..12],
        )
    }
}

pub fn unusable(path: &Path, cause: &dyn std::fmt::Display) -> String {
    format!("{} is unusable ({cause})", path.display())
}

/// `None` for a kind that loupe does not have, or for several at once.
fn pooling_in(settings: &Json) -> Option<Pooling> {
    let flags = settings.as_object().into_iter().flatten().filter(|(_, value)| **value == Json::Bool(true));
    let mut modes: Vec<&str> = flags.filter_map(|(key, _)| key.strip_prefix("pooling_mode_")).collect();
    modes.extend(settings.get("pooling_mode").and_then(Json::as_str));
    match modes[..] {
        // Vectors are scaled to a length of 1, so it does not matter what the sum is divided by.
        [] | ["mean" | "mean_tokens" | "mean_sqrt_len_tokens"] => Some(Pooling::Mean),
        ["cls" | "cls_token"] => Some(Pooling::First),
        ["lasttoken"] => Some(Pooling::Last),
        ["max" | "max_tokens"] => Some(Pooling::Max),
        _ => None,
    }
}

/// The model's prompt for classification, or else its default one, or else the one for queries. Rows and options get
/// the same, since they are compared as equals.
fn prefix_in(settings: &Json) -> String {
    let prompt = |name: &str| settings.get("prompts")?.get(name)?.as_str();
    let by_default = settings.get("default_prompt_name").and_then(Json::as_str);
    let names = [Some("classification"), Some("Classification"), by_default, Some("query")];
    names.into_iter().flatten().find_map(prompt).unwrap_or_default().to_owned()
}

/// Adds the file's length, and blocks from all along it. Training changes weights everywhere, and hashing all of them
/// would delay the first suggestion.
fn add_samples(digest: &mut Sha256, path: &Path) -> std::io::Result<()> {
    const BLOCKS: u64 = 256;
    const BLOCK_BYTES: u64 = 4_096;
    let mut file = std::fs::File::open(path)?;
    let (length, mut bytes) = (file.metadata()?.len(), Vec::new());
    for start in (0..length).step_by((length / BLOCKS).max(BLOCK_BYTES) as usize) {
        file.seek(SeekFrom::Start(start))?;
        (&file).take(BLOCK_BYTES).read_to_end(&mut bytes)?;
    }
    digest.update(length.to_le_bytes());
    digest.update(bytes);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(files: &[(&str, &str)]) -> Result<Encoding, String> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("1_Pooling")).unwrap();
        for (name, text) in [("model.onnx", "weights"), ("tokenizer.json", "{}")].iter().chain(files) {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let path = |name: &str| folder.path().join(name);
        Encoding::read(&Files { model: path("model.onnx"), tokenizer: path("tokenizer.json"), settings: path("") })
    }

    const FIRST_TOKEN: (&str, &str) = (POOLING, r#"{"pooling_mode_cls_token":true,"pooling_mode_mean_tokens":false}"#);
    const SHORT: (&str, &str) = (LENGTH, r#"{"max_seq_length":128}"#);
    const QUERY: (&str, &str) = (PROMPTS, r#"{"prompts":{"passage":"passage: ","query":"query: "}}"#);

    #[test]
    fn the_pooling_the_prefix_and_the_length_come_from_the_models_files() {
        let encoding = read(&[FIRST_TOKEN, SHORT, QUERY]).unwrap();
        assert_eq!(encoding.pooling, Pooling::First);
        assert_eq!(encoding.prefix, "query: ");
        assert_eq!(encoding.max_tokens, 128);
    }

    #[test]
    fn a_change_to_any_of_them_or_to_the_weights_changes_the_id() {
        let plain = read(&[]).unwrap().id();
        assert_eq!(read(&[]).unwrap().id(), plain);
        for file in [FIRST_TOKEN, SHORT, QUERY, ("model.onnx", "Weights")] {
            assert_ne!(read(&[file]).unwrap().id(), plain, "{file:?}");
        }
    }

    #[test]
    fn an_unknown_pooling_is_refused() {
        let refusal = read(&[(POOLING, r#"{"pooling_mode_weightedmean_tokens":true}"#)]).unwrap_err();
        assert!(refusal.contains(POOLING), "{refusal}");
    }
}
