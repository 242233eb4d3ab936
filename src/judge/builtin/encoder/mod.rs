//! A sentence encoder: an ONNX transformer whose token vectors are pooled.

mod graph;
mod int8;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rayon::prelude::*;
use rten::ThreadPool;
use tokenizers::Tokenizer;

use self::graph::Graph;
use self::int8::Bert;
use super::encoding::{Encoding, Pooling, unusable};
use super::hub::Files;
use super::matrix::{add_scaled, normalize};

/// Texts of similar length go through together, up to this many tokens with padding.
const BATCH_TOKENS: usize = 256;

pub struct Encoder {
    file: PathBuf,
    tokenizer: Tokenizer,
    int8: Option<Bert>,
    /// Beside that, it is loaded only for a certificate that was earned at full precision.
    graph: OnceLock<Result<Graph, String>>,
    /// A thread each. A batch to a thread is quicker than all threads on each batch, if there are batches enough.
    lanes: Vec<Arc<ThreadPool>>,
}

impl Encoder {
    pub fn load(files: &Files, encoding: &Encoding) -> Result<Self, String> {
        let mut tokenizer =
            Tokenizer::from_file(&files.tokenizer).map_err(|cause| unusable(&files.tokenizer, &cause))?;
        tokenizer.with_padding(None).with_truncation(None).map_err(|cause| unusable(&files.tokenizer, &cause))?;
        let (int8, graph) = match encoding.is_int8 {
            true => (Some(Bert::load(&files.model)?), OnceLock::new()),
            false => (None, OnceLock::from(Ok(Graph::load(&files.model)?))),
        };
        let lanes = (0..rayon::current_num_threads()).map(|_| Arc::new(ThreadPool::with_num_threads(1))).collect();
        Ok(Self { file: files.model.clone(), tokenizer, int8, graph, lanes })
    }

    /// A vector of length 1 for each text.
    pub fn encode(&self, texts: &[&str], encoding: &Encoding) -> Result<Vec<Vec<f32>>, String> {
        let prefix =
            self.tokenizer.encode_fast(encoding.prefix.trim_end(), false).map_err(|cause| cause.to_string())?;
        let split = |text: &&str| self.windows(text, encoding, prefix.len());
        let windows: Vec<Vec<Vec<u32>>> = texts.par_iter().map(split).collect::<Result<_, _>>()?;
        let mut vectors = self.encode_windows(&windows.concat(), encoding)?.into_iter();
        let average = |windows: &Vec<Vec<u32>>| {
            let mut sum = vectors.next().unwrap_or_default();
            if windows.len() > 1 {
                vectors.by_ref().take(windows.len() - 1).for_each(|vector| add_scaled(&mut sum, 1.0, &vector));
                normalize(&mut sum, 1.0);
            }
            sum
        };
        Ok(windows.iter().map(average).collect())
    }

    /// The text's tokens, in one or more windows of about equal length. Each has the prefix and the special tokens.
    fn windows(&self, text: &str, encoding: &Encoding, prefix_tokens: usize) -> Result<Vec<Vec<u32>>, String> {
        let tokens = self.tokenizer.encode_fast(format!("{}{text}", encoding.prefix), true);
        let tokens = tokens.map_err(|cause| cause.to_string())?;
        let (ids, is_special) = (tokens.get_ids(), tokens.get_special_tokens_mask());
        if ids.len() <= encoding.max_tokens {
            return Ok(vec![ids.to_vec()]);
        }
        let end = ids.len() - is_special.iter().rev().take_while(|flag| **flag == 1).count();
        let start = (is_special.iter().take_while(|flag| **flag == 1).count() + prefix_tokens).min(end);
        let (before, body, after) = (&ids[..start], &ids[start..end], &ids[end..]);
        let room = encoding.max_tokens.saturating_sub(before.len() + after.len());
        if room == 0 {
            return Err("its prefix leaves no room for a text".into());
        }
        let window = |part: &[u32]| [before, part, after].concat();
        Ok(match encoding.reads_whole {
            true => body.chunks(body.len().div_ceil(body.len().div_ceil(room))).map(window).collect(),
            false => vec![window(&body[..room])],
        })
    }

    fn encode_windows(&self, tokens: &[Vec<u32>], encoding: &Encoding) -> Result<Vec<Vec<f32>>, String> {
        let mut order: Vec<(usize, &[u32])> = tokens.iter().map(Vec::as_slice).enumerate().collect();
        order.sort_by_key(|(_, tokens)| std::cmp::Reverse(tokens.len()));
        let (mut batches, mut rest) = (Vec::new(), order.as_slice());
        while let Some(longest) = rest.first().map(|(_, tokens)| tokens.len().max(1)) {
            let batch;
            (batch, rest) = rest.split_at((BATCH_TOKENS / longest).clamp(1, rest.len()));
            batches.push(batch.iter().map(|(_, tokens)| *tokens).collect::<Vec<_>>());
        }
        let mut encoded = vec![Ok(Vec::new()); batches.len()];
        let (is_split, left) = (batches.len() >= self.lanes.len(), Mutex::new(batches.iter().zip(&mut encoded)));
        let next = || left.lock().next();
        let work = |lane: Option<&Arc<ThreadPool>>| {
            while let Some((batch, out)) = next() {
                *out = self.run(batch, encoding, lane);
            }
        };
        if is_split {
            std::thread::scope(|scope| self.lanes.iter().for_each(|lane| drop(scope.spawn(|| work(Some(lane))))));
        } else {
            work(None);
        }
        let encoded: Result<Vec<_>, String> = encoded.into_iter().collect();
        let mut vectors = vec![Vec::new(); tokens.len()];
        order.iter().zip(encoded?.into_iter().flatten()).for_each(|((i, _), vector)| vectors[*i] = vector);
        Ok(vectors)
    }

    fn run(
        &self,
        batch: &[&[u32]],
        encoding: &Encoding,
        lane: Option<&Arc<ThreadPool>>,
    ) -> Result<Vec<Vec<f32>>, String> {
        let states = match (self.int8.as_ref().filter(|_| encoding.is_int8), lane) {
            (Some(bert), Some(lane)) => lane.run(|| bert.run(batch))?,
            (Some(bert), None) => bert.run(batch)?,
            (None, _) => self.graph.get_or_init(|| Graph::load(&self.file)).as_ref()?.run(batch, lane.cloned())?,
        };
        let mut rows = states.values.chunks_exact(states.width.max(1));
        let pool = |tokens: &&[u32]| {
            pooled(rows.by_ref().take(tokens.len()).collect::<Vec<_>>().into_iter(), encoding.pooling)
        };
        Ok(batch.iter().map(pool).collect())
    }
}

/// One vector of length 1, from those of a window's tokens.
fn pooled<'a>(mut tokens: impl Iterator<Item = &'a [f32]>, pooling: Pooling) -> Vec<f32> {
    let mut vector = tokens.next().unwrap_or_default().to_vec();
    for token in tokens {
        match pooling {
            Pooling::Mean => add_scaled(&mut vector, 1.0, token),
            Pooling::First => break,
            Pooling::Last => vector.copy_from_slice(token),
            Pooling::Max => vector.iter_mut().zip(token).for_each(|(most, x)| *most = most.max(*x)),
        }
    }
    normalize(&mut vector, 1.0);
    vector
}

#[cfg(test)]
mod tests {
    use super::*;

    /// It is skipped where the default encoder cannot be had.
    #[test]
    fn in_int8_a_vector_is_close_to_the_precise_one_and_the_same_in_any_batch() {
        use crate::judge::builtin::{hub, matrix::dot};
        let name = crate::domain::config::judge::DEFAULT_ENCODER;
        let Ok(files) = hub::find(name, std::path::Path::new("."), &|_, _| {}) else { return };
        let encoding = Encoding::read(&files).unwrap();
        assert!(encoding.is_int8);
        let encoder = Encoder::load(&files, &encoding).unwrap();
        let texts = ["My card has not arrived.", "Why was I charged twice for the same order last week?", "hi", ""];
        let together = encoder.encode(&texts, &encoding).unwrap();
        let precise = encoder.encode(&texts, &Encoding { is_int8: false, ..encoding.clone() }).unwrap();
        for ((text, vector), precise) in texts.iter().zip(&together).zip(&precise) {
            assert_eq!(encoder.encode(&[text], &encoding).unwrap()[0], *vector, "{text}");
            assert!(dot(vector, precise) > 0.99, "{text}: {}", dot(vector, precise));
        }
    }

    #[test]
    fn each_kind_of_pooling_takes_its_own_part_of_the_tokens() {
        let tokens: [&[f32]; 3] = [&[3.0, 0.0], &[0.0, 4.0], &[0.0, -4.0]];
        let pool = |pooling| pooled(tokens.into_iter(), pooling);
        assert_eq!(pool(Pooling::First), [1.0, 0.0]);
        assert_eq!(pool(Pooling::Last), [0.0, -1.0]);
        assert_eq!(pool(Pooling::Max), [0.6, 0.8]);
        assert_eq!(pooled(tokens[..2].iter().copied(), Pooling::Mean), [0.6, 0.8]);
    }
}
