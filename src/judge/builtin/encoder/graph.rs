//! Runs any ONNX transformer, at the precision of its file.

use std::path::Path;
use std::sync::Arc;

use rten::{Model, ModelOptions, NodeId, RunOptions, ThreadPool};
use rten_tensor::NdTensor;
use rten_tensor::prelude::*;

use crate::judge::builtin::encoding::unusable;
use crate::judge::builtin::matrix::Matrix;

pub struct Graph {
    model: Model,
    output: NodeId,
}

impl Graph {
    pub fn load(path: &Path) -> Result<Self, String> {
        let model = ModelOptions::with_all_ops().prepack_weights(true).load_file(path);
        let model = model.map_err(|cause| unusable(path, &cause))?;
        let output = *model.output_ids().first().ok_or_else(|| unusable(path, &"it has no output"))?;
        Ok(Self { model, output })
    }

    /// A row for each token of each text.
    pub fn run(&self, batch: &[&[u32]], threads: Option<Arc<ThreadPool>>) -> Result<Matrix, String> {
        let length = batch.iter().map(|tokens| tokens.len()).max().unwrap_or(0).max(1);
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
        let (width, padded) = (states.size(2), states.to_vec());
        let texts = batch.iter().zip(padded.chunks_exact((length * width).max(1)));
        Ok(Matrix {
            values: texts.flat_map(|(tokens, states)| &states[..tokens.len() * width]).copied().collect(),
            width,
        })
    }
}
