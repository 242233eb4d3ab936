//! Turns texts into points, with the help of a column's other texts, reviewed or not.
//!
//! They tell which n-grams are rare. And texts that are close mostly have the same answer, so each point is drawn
//! part of the way towards its neighbours among them: a review then teaches the judge of those too.

use std::collections::HashMap;

use indexmap::IndexSet;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::encoding::Encoding;
use super::matrix::{Matrix, largest, normalize};
use super::metric::metric;
use super::ngrams::Rarity;
use super::point::{CHUNK, Point, stack};
use super::space::take_out;
use super::{Encode, Local};
use crate::domain::error::Result;

const NEIGHBOURS: usize = 8;
/// The neighbours' share in a point, at least and at most. It grows with the texts, since the nearest are then nearer.
const NEIGHBOUR_WEIGHTS: (f32, f32) = (0.1, 0.3);
const WEIGHT_PER_TEXT: f32 = 1e-4;
/// In fewer texts than this, a text's nearest are seldom on its subject.
const MIN_TEXTS: usize = 200;
/// The options' centres and the metric are estimated from this many of the texts.
const SAMPLE: usize = 4_000;
/// An anchor that is this similar is the text itself.
const SAME: f32 = 0.999;
/// The norm of the n-gram part, beside an encoding of norm 1: when it is weighted by rarity, and when it is not.
const GRAM_NORMS: (f32, f32) = (0.7, 0.5);
/// Points are kept in memory up to this size, texts included.
const KEPT_BYTES: usize = 320 << 20;

/// How many dimensions of a point are the encoder's, and how many follow for the n-grams.
#[derive(Clone, Copy)]
pub(super) struct Dimensions {
    pub encoded: usize,
    pub grams: usize,
}

impl Dimensions {
    pub fn all(self) -> usize {
        self.encoded + self.grams
    }
}

pub struct Pool {
    pub(super) encoding: Encoding,
    pub(super) dimensions: Dimensions,
    pub(super) rarity: Rarity,
    /// Each text's point before it is mixed with its neighbours. Neighbours are found among these, by `encodings`.
    pub(super) anchors: Vec<Point>,
    encodings: Matrix,
    pub(super) neighbour_weight: f32,
    /// Applied to each point's encoded dimensions. Empty where there are no anchors.
    pub(super) metric: Matrix,
    pub(super) sample: Vec<Point>,
    /// The points of recent texts, and their size in bytes.
    kept: Mutex<(HashMap<String, Point>, usize)>,
}

impl Pool {
    pub(super) fn new(
        encoding: Encoding,
        dimensions: Dimensions,
        rarity: Rarity,
        anchors: Vec<Point>,
        metric: Matrix,
    ) -> Self {
        let mut encodings = stack(&anchors, dimensions.encoded);
        encodings.normalize_rows(1.0);
        let neighbour_weight = (anchors.len() as f32 * WEIGHT_PER_TEXT).clamp(NEIGHBOUR_WEIGHTS.0, NEIGHBOUR_WEIGHTS.1);
        Self {
            encoding,
            dimensions,
            rarity,
            anchors,
            encodings,
            neighbour_weight,
            metric,
            sample: Vec::new(),
            kept: Mutex::default(),
        }
    }

    pub fn empty(judge: &Local) -> Self {
        Self::new(judge.encoding.clone(), judge.dimensions(), Rarity::default(), Vec::new(), Matrix::default())
    }

    /// One that knows which n-grams are rare, and has no neighbours.
    pub(super) fn with_rarity(judge: &Local, rarity: Rarity) -> Self {
        Self { rarity, ..Self::empty(judge) }
    }

    /// A head that learns outside answers has an example for every text, and gains from its neighbours in any pool.
    pub fn of(judge: &Local, texts: &[String], has_outside_answers: bool, encode: impl Encode) -> Result<Self> {
        let texts = texts.iter().map(String::as_str).filter(|text| !text.is_empty());
        let texts: Vec<&str> = texts.collect::<IndexSet<_>>().into_iter().collect();
        let (bare, mut anchors) = (Self::with_rarity(judge, Rarity::of(&texts)), Vec::new());
        if !judge.has_encoder() || texts.len() < MIN_TEXTS {
            return Ok(bare);
        }
        for part in texts.chunks(8 * CHUNK) {
            anchors.extend(bare.embed(part, encode(part)?));
        }
        let mut pool = Self::new(bare.encoding, bare.dimensions, bare.rarity, anchors, Matrix::default());
        if has_outside_answers {
            pool.neighbour_weight = NEIGHBOUR_WEIGHTS.1;
        }
        let sample: Vec<&str> = texts.iter().copied().step_by(texts.len().div_ceil(SAMPLE)).collect();
        let sample = pool.embed(&sample, encode(&sample)?);
        pool.metric = metric(&sample, pool.dimensions.encoded);
        for part in sample.chunks(CHUNK) {
            let vectors = stack(part, pool.dimensions.all());
            let measured = pool.apply_metric(vectors.values.chunks(vectors.width).map(<[f32]>::to_vec).collect());
            pool.sample.extend(measured.iter().map(|vector| Point::of(vector)));
        }
        Ok(pool)
    }

    /// [`embed`](Self::embed), for texts that will be asked for again.
    pub fn points(&self, texts: &[&str], encode: impl Encode) -> Result<Vec<Point>> {
        let mut points: Vec<Option<Point>> = {
            let kept = self.kept.lock();
            texts.iter().map(|text| kept.0.get(*text).cloned()).collect()
        };
        let missing: Vec<usize> = (0..texts.len()).filter(|i| points[*i].is_none()).collect();
        for part in missing.chunks(8 * CHUNK) {
            let new: Vec<&str> = part.iter().map(|i| texts[*i]).collect();
            let (embedded, mut kept) = (self.embed(&new, encode(&new)?), self.kept.lock());
            for (i, point) in part.iter().zip(embedded) {
                if kept.1 < KEPT_BYTES && kept.0.insert(texts[*i].to_owned(), point.clone()).is_none() {
                    kept.1 += texts[*i].len() + point.quantised.len();
                }
                points[*i] = Some(point);
            }
        }
        Ok(points.into_iter().flatten().collect())
    }

    pub fn embed(&self, texts: &[&str], encodings: Vec<Vec<f32>>) -> Vec<Point> {
        let encodings: Vec<Vec<f32>> = encodings.into_iter().map(|encoding| self.centred(encoding)).collect();
        let parts = texts.par_chunks(CHUNK).zip(encodings.par_chunks(CHUNK));
        parts.flat_map_iter(|(texts, encodings)| self.embed_part(texts, encodings)).collect()
    }

    /// The encoder's vector, less what all of its vectors have in common.
    pub(super) fn centred(&self, mut encoding: Vec<f32>) -> Vec<f32> {
        take_out(&mut encoding, &self.encoding.common);
        encoding
    }

    fn embed_part(&self, texts: &[&str], encodings: &[Vec<f32>]) -> Vec<Point> {
        let cosines = Matrix { values: encodings.concat(), width: self.dimensions.encoded };
        let cosines = (!self.anchors.is_empty()).then(|| cosines.dots(&self.encodings));

        let embed = |(i, (text, encoding)): (usize, (&&str, &Vec<f32>))| {
            let mut vector = self.own_vector(text, encoding);
            if let Some(cosines) = cosines.as_ref().filter(|_| !text.is_empty()) {
                let others = cosines.row(i).iter().map(|cosine| if *cosine < SAME { *cosine } else { -1.0 });
                for (anchor, _) in largest(others, NEIGHBOURS) {
                    self.anchors[anchor]
                        .add_to(&mut vector, self.neighbour_weight / (1.0 - self.neighbour_weight) / NEIGHBOURS as f32);
                }
                normalize(&mut vector, 1.0);
            }
            vector
        };
        let vectors = self.apply_metric(texts.iter().zip(encodings).enumerate().map(embed).collect());
        vectors.iter().map(|vector| Point::of(vector)).collect()
    }

    /// The vectors under the pool's [`metric`].
    pub(super) fn apply_metric(&self, mut vectors: Vec<Vec<f32>>) -> Vec<Vec<f32>> {
        let width = self.metric.width;
        if width > 0 {
            let values = vectors.iter().flat_map(|vector| &vector[..width]).copied().collect();
            let measured = Matrix { values, width }.dots(&self.metric);
            for (i, vector) in vectors.iter_mut().enumerate() {
                vector[..width].copy_from_slice(measured.row(i));
                normalize(vector, 1.0);
            }
        }
        vectors
    }

    /// What the text says by itself.
    pub(super) fn own_vector(&self, text: &str, encoding: &[f32]) -> Vec<f32> {
        let mut vector = encoding.to_vec();
        vector.resize(self.dimensions.all(), 0.0);
        let grams = &mut vector[self.dimensions.encoded..];
        self.rarity.mark(text, grams);
        normalize(grams, if self.rarity.texts > 0 { GRAM_NORMS.0 } else { GRAM_NORMS.1 });
        normalize(&mut vector, if text.trim().is_empty() { 0.0 } else { 1.0 });
        vector
    }
}
