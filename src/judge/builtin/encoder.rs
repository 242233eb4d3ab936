//! A sentence encoder: an ONNX transformer whose token vectors are averaged.

use std::sync::Arc;

use parking_lot::Mutex;
use rayon::prelude::*;
use rten::{Model, ModelOptions, NodeId, RunOptions, ThreadPool};
use rten_tensor::NdTensor;
use rten_tensor::prelude::*;
use tokenizers::{Tokenizer, TruncationParams};

use super::hub::Files;
use super::matrix::normalize;

/// What the default encoder was trained to read.
const MAX_TOKENS: usize = 256;
/// Texts of similar length go through together, up to this many tokens with padding.
const BATCH_TOKENS: usize = 256;

pub struct Encoder {
    model: Model,
    tokenizer: Tokenizer,
    output: NodeId,
    width: usize,
    /// A thread each. A batch to a thread is quicker than all threads on each batch, if there are batches enough.
    lanes: Vec<Arc<ThreadPool>>,
}

impl Encoder {
    pub fn load(files: &Files) -> Result<Self, String> {
        let unusable =
            |path: &std::path::Path, cause: &dyn std::fmt::Display| format!("{} is unusable ({cause})", path.display());
        let mut tokenizer =
            Tokenizer::from_file(&files.tokenizer).map_err(|cause| unusable(&files.tokenizer, &cause))?;
        let truncation = TruncationParams { max_length: MAX_TOKENS, ..TruncationParams::default() };
        tokenizer
            .with_padding(None)
            .with_truncation(Some(truncation))
            .map_err(|cause| unusable(&files.tokenizer, &cause))?;
        let model = ModelOptions::with_all_ops().prepack_weights(true).load_file(&files.model);
        let model = model.map_err(|cause| unusable(&files.model, &cause))?;
        let output = *model.output_ids().first().ok_or_else(|| unusable(&files.model, &"it has no output"))?;
        let lanes = (0..rayon::current_num_threads()).map(|_| Arc::new(ThreadPool::with_num_threads(1))).collect();
        let encoder = Self { model, tokenizer, output, width: 0, lanes };
        let first = encoder.encode(&["A first sentence shows that this is a sentence encoder."]);
        Ok(Self { width: first.map_err(|cause| unusable(&files.model, &cause))?.concat().len(), ..encoder })
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// A vector of length 1 for each text.
    pub fn encode(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, String> {
        let tokenize = |text: &&str| self.tokenizer.encode_fast(*text, true).map(|tokens| tokens.get_ids().to_vec());
        let tokens: Vec<Vec<u32>> =
            texts.par_iter().map(tokenize).collect::<Result<_, _>>().map_err(|cause| cause.to_string())?;
        let mut order: Vec<(usize, &[u32])> = tokens.iter().map(Vec::as_slice).enumerate().collect();
        order.sort_by_key(|(_, tokens)| std::cmp::Reverse(tokens.len()));
        let (mut batches, mut rest) = (Vec::new(), order.as_slice());
        while let Some(longest) = rest.first().map(|(_, tokens)| tokens.len().max(1)) {
            let batch;
            (batch, rest) = rest.split_at((BATCH_TOKENS / longest).clamp(1, rest.len()));
            batches.push((batch.iter().map(|(_, tokens)| *tokens).collect::<Vec<_>>(), longest));
        }
        let mut encoded = vec![Ok(Vec::new()); batches.len()];
        let (is_split, left) = (batches.len() >= self.lanes.len(), Mutex::new(batches.iter().zip(&mut encoded)));
        let next = || left.lock().next();
        let work = |lane: Option<&Arc<ThreadPool>>| {
            while let Some(((batch, length), out)) = next() {
                *out = self.run(batch, *length, lane.cloned());
            }
        };
        if is_split {
            std::thread::scope(|scope| self.lanes.iter().for_each(|lane| drop(scope.spawn(|| work(Some(lane))))));
        } else {
            work(None);
        }
        let encoded: Result<Vec<_>, String> = encoded.into_iter().collect();
        let mut vectors = vec![Vec::new(); texts.len()];
        order.iter().zip(encoded?.into_iter().flatten()).for_each(|((i, _), vector)| vectors[*i] = vector);
        Ok(vectors)
    }

    fn run(&self, batch: &[&[u32]], length: usize, threads: Option<Arc<ThreadPool>>) -> Result<Vec<Vec<f32>>, String> {
        let grid = |cell: fn(Option<&u32>) -> i32| {
            NdTensor::from_fn([batch.len(), length], |[row, at]| cell(batch[row].get(at)))
        };
        let inputs = [
            ("input_ids", grid(|id| id.map_or(0, |id| id.cast_signed()))),
            ("attention_mask", grid(|id| id.is_some().into())),
            ("token_type_ids", grid(|_| 0)),
        ];
        let inputs = inputs.into_iter().filter_map(|(name, tensor)| Some((self.model.find_node(name)?, tensor.into())));
        let options = Some(RunOptions::default().with_thread_pool(threads));
        let [output] = self.model.run_n(inputs.collect(), [self.output], options).map_err(|cause| cause.to_string())?;
        let states = NdTensor::<f32, 3>::try_from(output).map_err(|cause| cause.to_string())?;
        let width = states.size(2);
        let states = states.to_vec();
        let pool = |(tokens, states): (&&[u32], &[f32])| {
            let mut sum = vec![0.0; width];
            for token in states.chunks_exact(width).take(tokens.len()) {
                sum.iter_mut().zip(token).for_each(|(sum, x)| *sum += x);
            }
            normalize(&mut sum, 1.0);
            sum
        };
        Ok(batch.iter().zip(states.chunks_exact((length * width).max(1))).map(pool).collect())
    }
}
