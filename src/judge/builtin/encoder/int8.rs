//! Runs the default encoder, a BERT, with its matrix products in int8.
//!
//! Each token's activations are scaled by their own range, and integer sums are exact. So a text's vector does not
//! depend on the texts beside it, as it would with an int8 ONNX file, which has one scale for a whole batch.

use std::collections::HashMap;
use std::path::Path;

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_onnx::onnx::{GraphProto, ModelProto};
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_tensor::NdTensorView;
use rten_vecmath::{Gelu, MinMax, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};

use crate::judge::builtin::encoding::unusable;
use crate::judge::builtin::matrix::Matrix;

/// The default encoder's shape, which its file does not state.
const LAYERS: usize = 6;
const HEAD: usize = 32;
const NORM_EPSILON: f32 = 1e-12;
/// Weights have seven bits, since AVX2 adds two products in 16 bits, which eight could overflow.
const LARGEST_WEIGHT: f32 = 63.0;

type Gemm = GemmExecutor<u8, i8, i32>;

pub struct Bert {
    /// A row for each token of the vocabulary, in units of `word_scale`.
    words: Vec<i16>,
    word_scale: f32,
    /// A row for each place, with the vector of the first token type added.
    places: Matrix,
    norm: Norm,
    layers: Vec<Layer>,
}

struct Layer {
    /// The queries, keys and values, side by side.
    attend: Linear,
    mix: Linear,
    mix_norm: Norm,
    widen: Linear,
    narrow: Linear,
    narrow_norm: Norm,
}

struct Linear {
    weights: PackedBMatrix<i8>,
    /// For each output: the unit of its weights, their sum, and its bias.
    scales: Vec<f32>,
    sums: Vec<f32>,
    bias: Vec<f32>,
}

struct Norm {
    scale: Vec<f32>,
    bias: Vec<f32>,
}

/// Has the compiler vectorise a plain loop for the processor that it runs on.
struct Vectorised<F>(F);

impl<F: FnOnce()> SimdOp for Vectorised<F> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) {
        self.0()
    }
}

/// The file's tensors. Each is freed as it is taken.
struct Tensors {
    graph: GraphProto,
    places: HashMap<String, usize>,
}

impl Tensors {
    fn take_bytes(&self, name: &str) -> Option<Vec<u8>> {
        Some(self.graph.initializer[*self.places.get(name)?].raw_data.as_ref()?.take())
    }

    fn take(&self, name: &str) -> Option<Vec<f32>> {
        Some(floats(&self.take_bytes(name)?).collect())
    }

    fn norm(&self, name: &str) -> Option<Norm> {
        Some(Norm {
            scale: self.take(&format!("{name}.LayerNorm.weight"))?,
            bias: self.take(&format!("{name}.LayerNorm.bias"))?,
        })
    }

    /// Several layers that read the same input, as one. Only a bias has its layer's name, so the weights are found by
    /// following the graph back from it.
    fn linear(&self, names: &[String]) -> Option<Linear> {
        let (mut parts, mut bias) = (Vec::new(), Vec::new());
        for name in names.iter().map(|name| format!("{name}.bias")) {
            let sum = self.graph.node.iter().find(|node| node.input.contains(&name))?;
            let product = self.graph.node.iter().find(|node| node.output.iter().any(|it| sum.input.contains(it)))?;
            let own = self.take(&name)?;
            parts.push(Matrix { values: self.take(product.input.get(1)?)?, width: own.len() });
            bias.extend(own);
        }
        let rows = (0..parts.first()?.height()).flat_map(|row| parts.iter().map(move |part| part.row(row)));
        Some(Linear::new(&rows.collect::<Vec<_>>().concat(), bias))
    }
}

fn floats(bytes: &[u8]) -> impl Iterator<Item = f32> {
    bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes)
}

/// To the nearest whole number, by a sum that vectorises.
#[inline(always)]
fn rounded(number: f32) -> i32 {
    const SHIFT: f32 = 12_582_912.0;
    (number + SHIFT).to_bits().cast_signed() - SHIFT.to_bits().cast_signed()
}

impl Linear {
    /// `weights` has a row for each input.
    fn new(weights: &[f32], bias: Vec<f32>) -> Self {
        let (width, mut scales) = (bias.len(), vec![f32::MIN_POSITIVE; bias.len()]);
        for row in weights.chunks(width) {
            scales.iter_mut().zip(row).for_each(|(scale, weight)| *scale = scale.max(weight.abs() / LARGEST_WEIGHT));
        }
        let (mut quantised, mut sums) = (Vec::with_capacity(weights.len()), vec![0.0; width]);
        for row in weights.chunks(width) {
            quantised.extend(row.iter().zip(&scales).map(|(weight, scale)| rounded(weight / scale) as i8));
            let units = quantised[quantised.len() - width..].iter().zip(&scales);
            sums.iter_mut().zip(units).for_each(|(sum, (units, scale))| *sum += f32::from(*units) * scale);
        }
        let weights = Gemm::new().prepack_b(NdTensorView::from_data([weights.len() / width, width], &quantised[..]));
        Self { weights, scales, sums, bias }
    }

    fn apply(&self, input: &Matrix) -> Result<Matrix, String> {
        let (height, width) = (input.height(), self.bias.len());
        let (mut quantised, mut ranges) = (vec![0_u8; input.values.len()], Vec::with_capacity(height));
        for (row, units) in input.values.chunks(input.width).zip(quantised.chunks_mut(input.width)) {
            let (least, most) = MinMax::new(row).dispatch();
            let step = ((most - least) / 255.0).max(f32::MIN_POSITIVE);
            let steps = 1.0 / step;
            Vectorised(
                #[inline(always)]
                || units.iter_mut().zip(row).for_each(|(unit, x)| *unit = rounded((x - least) * steps) as u8),
            )
            .dispatch();
            ranges.push((least, step));
        }
        let (mut products, mut out) = (vec![0_i32; height * width], Matrix::zeros(height, width));
        let quantised = GemmInputA::Unpacked(NdTensorView::from_data([height, input.width], &quantised[..]));
        let done =
            Gemm::new().gemm(&mut products, quantised, GemmInputB::Packed(&self.weights), GemmOptions::default());
        done.map_err(|cause| cause.to_string())?;
        for ((out, products), (least, step)) in out.values.chunks_mut(width).zip(products.chunks(width)).zip(ranges) {
            let (scales, sums, bias) = (&self.scales[..width], &self.sums[..width], &self.bias[..width]);
            let (out, products) = (&mut out[..width], &products[..width]);
            Vectorised(
                #[inline(always)]
                || (0..width).for_each(|i| out[i] = products[i] as f32 * step * scales[i] + least * sums[i] + bias[i]),
            )
            .dispatch();
        }
        Ok(out)
    }
}

impl Norm {
    /// Adds `change` to `states`, and normalises each row.
    fn apply(&self, states: &mut Matrix, change: &[f32]) {
        states.values.iter_mut().zip(change).for_each(|(state, change)| *state += change);
        for row in states.values.chunks_mut(states.width) {
            let mean = Sum::new(row).dispatch() / row.len() as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / row.len() as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: 1.0 / (variance + NORM_EPSILON).sqrt(),
                element_scale: Some(&self.scale),
                bias: 0.0,
                element_bias: Some(&self.bias),
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}

/// One text's attention. `rows` has each token's queries, keys and values, and `out` a third as many heads.
#[inline(always)]
fn attend(rows: &[[f32; HEAD]], heads: usize, out: &mut [[f32; HEAD]]) {
    let mut weights = vec![0.0; out.len() / heads];
    for (at, out) in out.iter_mut().enumerate() {
        let (token, head) = (at / heads, at % heads);
        let query = &rows[token * 3 * heads + head];
        for (weight, key) in weights.iter_mut().zip(rows[heads + head..].iter().step_by(3 * heads)) {
            let lanes: [f32; 8] =
                std::array::from_fn(|i| (0..HEAD / 8).map(|part| query[part * 8 + i] * key[part * 8 + i]).sum());
            let fours: [f32; 4] = std::array::from_fn(|i| lanes[i] + lanes[i + 4]);
            *weight = ((fours[0] + fours[2]) + (fours[1] + fours[3])) / (HEAD as f32).sqrt();
        }
        Softmax::new_mut(&mut weights).dispatch();
        let mut sum = [0.0; HEAD];
        for (weight, value) in weights.iter().zip(rows[2 * heads + head..].iter().step_by(3 * heads)) {
            sum.iter_mut().zip(value).for_each(|(sum, value)| *sum += weight * value);
        }
        *out = sum;
    }
}

impl Bert {
    pub fn load(path: &Path) -> Result<Self, String> {
        let file = std::fs::File::open(path).map_err(|cause| unusable(path, &cause))?;
        let graph = ModelProto::parse_file(file).map_err(|cause| unusable(path, &cause))?.graph.unwrap_or_default();
        let places = graph.initializer.iter().enumerate().filter_map(|(i, it)| Some((it.name.clone()?, i))).collect();
        Self::of(&Tensors { graph, places }).ok_or_else(|| unusable(path, &"it lacks some of its weights"))
    }

    fn of(tensors: &Tensors) -> Option<Self> {
        let layer = |n: usize| {
            let name = |part: &str| format!("encoder.layer.{n}.{part}");
            Some(Layer {
                attend: tensors
                    .linear(&["query", "key", "value"].map(|part| name(&format!("attention.self.{part}"))))?,
                mix: tensors.linear(&[name("attention.output.dense")])?,
                mix_norm: tensors.norm(&name("attention.output"))?,
                widen: tensors.linear(&[name("intermediate.dense")])?,
                narrow: tensors.linear(&[name("output.dense")])?,
                narrow_norm: tensors.norm(&name("output"))?,
            })
        };
        let (layers, norm) = ((0..LAYERS).map(layer).collect::<Option<_>>()?, tensors.norm("embeddings")?);
        let mut places =
            Matrix { values: tensors.take("embeddings.position_embeddings.weight")?, width: norm.bias.len() };
        let first_type = tensors.take("embeddings.token_type_embeddings.weight")?;
        places.values.iter_mut().zip(first_type.get(..places.width)?.iter().cycle()).for_each(|(sum, x)| *sum += x);
        let words = tensors.take_bytes("embeddings.word_embeddings.weight")?;
        let word_scale = floats(&words).fold(0.0, |most: f32, x| most.max(x.abs())) / f32::from(i16::MAX);
        let words = floats(&words).map(|x| rounded(x / word_scale) as i16).collect();
        Some(Self { words, word_scale, places, norm, layers })
    }

    /// A row for each token of each text.
    pub fn run(&self, batch: &[&[u32]]) -> Result<Matrix, String> {
        let width = self.places.width;
        let (mut states, mut places) = (Matrix { values: Vec::new(), width }, Vec::new());
        for (place, token) in batch.iter().flat_map(|tokens| tokens.iter().enumerate()) {
            let word = self.words.chunks(width).nth(*token as usize).filter(|_| place < self.places.height());
            states
                .values
                .extend(word.ok_or("a text is outside its range")?.iter().map(|x| f32::from(*x) * self.word_scale));
            places.extend(self.places.row(place));
        }
        self.norm.apply(&mut states, &places);
        for layer in &self.layers {
            let (inputs, mut attended) = (layer.attend.apply(&states)?, Matrix::zeros(states.height(), width));
            let mut start = 0;
            for length in batch.iter().map(|tokens| tokens.len() * width) {
                let (rows, out) = (&inputs.values[3 * start..][..3 * length], &mut attended.values[start..][..length]);
                Vectorised(
                    #[inline(always)]
                    || attend(rows.as_chunks().0, width / HEAD, out.as_chunks_mut().0),
                )
                .dispatch();
                start += length;
            }
            layer.mix_norm.apply(&mut states, &layer.mix.apply(&attended)?.values);
            let mut wide = layer.widen.apply(&states)?;
            Gelu {}.map_mut(&mut wide.values);
            layer.narrow_norm.apply(&mut states, &layer.narrow.apply(&wide)?.values);
        }
        Ok(states)
    }
}
