//! `[methods.tuning]`, the bases that loupe knows by name, and what a machine needs to train one.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::domain::config::manifest::Source;
use crate::domain::error::{Code, Error, Result};

pub const TUNED: &str = "tuned/";

/// A short name, the hub's name, and billions of parameters. The smallest come first.
const BASES: [(&str, &str, f64); 6] = [
    ("smollm2-135m", "HuggingFaceTB/SmolLM2-135M-Instruct", 0.135),
    ("qwen3.5-0.8b", "Qwen/Qwen3.5-0.8B", 0.9),
    ("qwen3.5-2b", "Qwen/Qwen3.5-2B", 2.3),
    ("qwen3.5-4b", "Qwen/Qwen3.5-4B", 4.7),
    ("qwen3.5-9b", "Qwen/Qwen3.5-9B", 9.7),
    ("gpt-oss-20b", "openai/gpt-oss-20b", 21.0),
];

/// How a method's own model is trained and served.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Tuning {
    /// A short name, a hub name or a folder.
    pub base: String,
    /// Only pairs of this many days back are used.
    pub window_days: Option<u64>,
    /// How many passes are made over the examples.
    pub epochs: u64,
    /// The rank of the LoRA adapter.
    pub rank: u64,
    /// The optimiser's learning rate.
    pub learning_rate: f64,
    /// A program that trains in place of the built-in trainer.
    pub trainer_command: Option<Vec<String>>,
    /// A program that serves the adapter in place of the built-in server.
    pub serve_command: Option<Vec<String>>,
    /// An entry under `[models]`, which is a vLLM server that takes adapters.
    pub vllm: Option<String>,
}

impl Default for Tuning {
    fn default() -> Self {
        let (window_days, trainer_command, serve_command, vllm) = Default::default();
        Self {
            base: "qwen3.5-4b".into(),
            window_days,
            epochs: 3,
            rank: 16,
            learning_rate: 1e-4,
            trainer_command,
            serve_command,
            vllm,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TuningSection {
    base: Option<String>,
    window_days: Option<Spanned<i64>>,
    epochs: Option<Spanned<i64>>,
    rank: Option<Spanned<i64>>,
    learning_rate: Option<Spanned<f64>>,
    trainer_command: Option<Spanned<Vec<String>>>,
    serve_command: Option<Spanned<Vec<String>>>,
    vllm: Option<Spanned<String>>,
}

impl TuningSection {
    pub fn check(self, source: Source) -> Result<Tuning> {
        let within = |knob: Option<Spanned<i64>>, range: RangeInclusive<i64>| match knob {
            Some(knob) if !range.contains(knob.get_ref()) => {
                Err(source.mistake(knob.span(), format!("it must be from {} to {}.", range.start(), range.end())))
            }
            knob => Ok(knob.map(|knob| knob.into_inner().unsigned_abs())),
        };
        if let Some(rate) = self.learning_rate.as_ref().filter(|rate| !(1e-7..=0.01).contains(rate.get_ref())) {
            return Err(source.mistake(rate.span(), "it must be from 1e-7 to 0.01, as in 1e-4."));
        }
        if let (Some(_), Some(vllm)) = (&self.serve_command, &self.vllm) {
            return Err(source.mistake(vllm.span(), "set serve_command or this, not both."));
        }
        let usual = Tuning::default();
        Ok(Tuning {
            base: self.base.unwrap_or(usual.base),
            window_days: within(self.window_days, 1..=36_500)?,
            epochs: within(self.epochs, 1..=10)?.unwrap_or(usual.epochs),
            rank: within(self.rank, 4..=64)?.unwrap_or(usual.rank),
            learning_rate: self.learning_rate.map_or(usual.learning_rate, Spanned::into_inner),
            trainer_command: source.command(self.trainer_command)?,
            serve_command: source.command(self.serve_command)?,
            vllm: self.vllm.map(Spanned::into_inner),
        })
    }
}

/// The hub's name for a base that loupe knows, and its billions of parameters.
pub fn known_base(name: &str) -> Option<(&'static str, f64)> {
    let found = BASES.iter().find(|(short, hub, _)| short.eq_ignore_ascii_case(name) || hub.eq_ignore_ascii_case(name));
    found.map(|(_, hub, billions)| (*hub, *billions))
}

/// The billions of parameters that a name such as `Llama-3.1-70B-Instruct` states.
pub fn stated_size(name: &str) -> Option<f64> {
    let size = |word: &str| {
        let scaled = |unit: char, scale: f64| Some(word.strip_suffix(unit)?.parse::<f64>().ok()? * scale);
        scaled('b', 1.0).or(scaled('m', 1e-3)).filter(|size| size.is_finite())
    };
    name.to_lowercase().rsplit('/').next()?.split(['-', '_']).filter_map(size).reduce(f64::max)
}

/// The memory that a trainer would have.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    pub gigabytes: f64,
    pub is_gpu: bool,
}

impl Room {
    /// The weights, in 16 bits on a GPU and 32 on a processor, with a third more for activations and 2 GB for the rest.
    fn needed(self, billions: f64) -> f64 {
        billions * if self.is_gpu { 2.0 } else { 4.0 } * 4.0 / 3.0 + 2.0
    }

    pub fn check(self, base: &str, billions: f64) -> Result<()> {
        let fits = |billions: f64| self.needed(billions) <= self.gigabytes;
        if fits(billions) {
            return Ok(());
        }
        let smaller = BASES.iter().rev().find(|(.., billions)| fits(*billions));
        let smaller =
            smaller.map(|(name, ..)| format!("a smaller base, as in base = \"{name}\", or ")).unwrap_or_default();
        let message = format!(
            "Training {base} takes about {:.0} GB, and this machine's {} has {:.0} GB. Under [methods.tuning], set {smaller}a \
             trainer_command that runs it elsewhere.",
            self.needed(billions),
            if self.is_gpu { "GPU" } else { "memory" },
            self.gigabytes,
        );
        Err(Error::new(Code::Limit, message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_that_does_not_fit_is_refused_with_the_largest_that_does() {
        let laptop = Room { gigabytes: 16.0, is_gpu: false };
        assert!(laptop.check("qwen3.5-4b", 4.7).unwrap_err().message.contains("base = \"qwen3.5-2b\""));
        assert!(Room { is_gpu: true, ..laptop }.check("qwen3.5-4b", 4.7).is_ok());
        assert!(!Room { gigabytes: 1.0, ..laptop }.check("any", 0.1).unwrap_err().message.contains("smaller"));
    }

    #[test]
    fn a_size_is_read_off_a_name() {
        let names = ["a/Llama-3.1-70B-Instruct", "a/Qwen3-30B-A3B", "a/SmolLM2-360M", "7b/phi-4", "a/x-infb"];
        assert_eq!(names.map(stated_size), [Some(70.0), Some(30.0), Some(0.36), None, None]);
    }
}
