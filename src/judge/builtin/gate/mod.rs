//! The gate of auto-approval: an estimate of the chance that a person would change a proposal.
//!
//! One head tells from the text whether people changed such proposals. For each choice in the input, another predicts
//! the value that they would give it. A logistic regression joins those with the proposer's confidence, the numbers, and
//! the past rates. It is fitted on examples that the heads had not seen, so that it learns how far to trust them.

mod case;
mod logistic;
mod shape;

use std::collections::BTreeMap;

pub use case::{Case, Example, Layout};
use logistic::Logistic;
use serde::{Deserialize, Serialize};

use super::head::Head;
use super::matrix::{Matrix, log_softmax};
use super::model::take;
use super::ngrams::{BUCKETS, Rarity};
use super::point::Point;
use super::pool::Pool;
use super::{Encode, Local, spaced};
use crate::domain::error::Result;

const FOLDS: usize = 3;
const LABELS: [&str; 2] = ["kept", "changed"];
/// A past rate starts from this many examples at the rate of all.
const PRIOR: f64 = 8.0;

pub struct Gate {
    pool: Pool,
    heads: Heads,
    layout: Layout,
    joiner: Logistic,
}

/// All that is fitted on the examples directly.
struct Heads {
    /// The first tells of a change, and then there is one for each choice.
    heads: Vec<Head>,
    /// The changed examples and all of them, under each of [`groups`].
    rates: BTreeMap<String, (f64, f64)>,
}

/// The start of the stored form, as a line of JSON.
#[derive(Serialize, Deserialize)]
struct Header<Layout, Rates, Joiner> {
    encoding: String,
    texts: usize,
    layout: Layout,
    rates: Rates,
    joiner: Joiner,
}

/// The groups that a case is in: all cases, its proposer's, and those with its value of each choice.
fn groups(layout: &Layout, case: &Case) -> Vec<String> {
    let values = layout.choices.iter().map(|choice| format!("{}\n{}", choice.path, case.option(&choice.path)));
    [String::new(), case.proposer.clone()].into_iter().chain(values).collect()
}

fn log_odds(chance: f64) -> f64 {
    (chance / (1.0 - chance)).ln().clamp(-8.0, 8.0)
}

fn blank_head(labels: Vec<String>, pool: &Pool) -> Head {
    Head::new(labels, (&[], pool.dimensions.all()), None, 0.0)
}

impl Heads {
    fn fit(layout: &Layout, untaught: &[Head], examples: &[(&Example, &Point)]) -> Self {
        let teach = |(i, head): (usize, &Head)| {
            let label = |example: &Example| match i.checked_sub(1) {
                None => Some(LABELS[usize::from(example.is_changed)].to_owned()),
                Some(choice) => example.right_option(&layout.choices[choice].path),
            };
            let known = examples.iter().filter_map(|(example, point)| Some(((*point).clone(), label(example)?)));
            let (points, labels): (Vec<Point>, Vec<String>) = known.unzip();
            let head = Head { sample: points.clone(), ..head.clone() };
            head.taught(&points, &labels.iter().map(String::as_str).collect::<Vec<_>>())
        };
        let mut rates = BTreeMap::<String, (f64, f64)>::new();
        for (example, _) in examples {
            for group in groups(layout, &example.case) {
                let (changed, all) = rates.entry(group).or_default();
                (*changed, *all) = (*changed + f64::from(example.is_changed), *all + 1.0);
            }
        }
        Self { heads: untaught.iter().enumerate().map(teach).collect(), rates }
    }

    /// `None` for a case with a value that no example had.
    fn signals(&self, layout: &Layout, cases: &[&Case], points: &[Point]) -> Vec<Option<Vec<f64>>> {
        let mut logits: Vec<Matrix> = self.heads.iter().map(|head| head.logits(points)).collect();
        for logits in &mut logits {
            (0..cases.len()).for_each(|i| log_softmax(logits.row_mut(i)));
        }
        let counts = |group: &str| self.rates.get(group).copied().unwrap_or_default();
        let usual = (counts("").0 + 0.5) / (counts("").1 + 1.0);
        let signals = |(i, case): (usize, &&Case)| {
            let odds = |head: usize, label: usize| log_odds(f64::from(logits[head].row(i)[label]).exp().min(1.0));
            let mut signals = vec![odds(0, 1)];
            for (head, choice) in layout.choices.iter().enumerate() {
                let proposed = case.option(&choice.path);
                let odds = odds(head + 1, choice.options.iter().position(|option| *option == proposed)?);
                signals.extend([odds, odds.abs()]);
            }
            for (changed, all) in groups(layout, case)[1..].iter().map(|group| counts(group)) {
                signals.push(log_odds((changed + PRIOR * usual) / (all + PRIOR)) - log_odds(usual));
            }
            signals.extend([f64::from(case.confidence.is_some()), case.confidence.map_or(0.0, log_odds)]);
            for field in &layout.numbers {
                signals.push(case.number(field).unwrap_or(field.range.0).clamp(field.range.0, field.range.1));
            }
            Some(signals)
        };
        cases.iter().enumerate().map(signals).collect()
    }
}

impl Gate {
    /// With fewer examples there is no gate, and with more only the latest are used.
    pub const EXAMPLES: (usize, usize) = (20, 6_000);

    /// Whether a gate that was fitted on `examples` should be fitted again, after `new_decisions` more.
    pub fn is_stale(examples: u64, new_decisions: u64) -> bool {
        new_decisions >= (examples / 12).clamp(10, 300)
    }

    pub fn fit(judge: &Local, layout: Layout, examples: &[Example], encode: impl Encode) -> Result<Self> {
        let texts: Vec<String> = examples.iter().map(|example| layout.text(&example.case)).collect();
        let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
        let pool = Pool::with_rarity(judge, Rarity::of(&texts));
        let points = pool.embed(&texts, encode(&texts)?);
        let mut untaught = vec![blank_head(LABELS.map(String::from).into(), &pool)];
        for choice in &layout.choices {
            let names: Vec<String> = choice.options.iter().map(|option| spaced(option)).collect();
            let names: Vec<&str> = names.iter().map(String::as_str).collect();
            let own = |(name, encoding): (&&str, Vec<f32>)| pool.own_vector(name, &pool.centred(encoding));
            let prototypes: Vec<Vec<f32>> = names.iter().zip(encode(&names)?).map(own).collect();
            let head =
                Head::new(choice.options.clone(), (&prototypes, pool.dimensions.all()), None, judge.space.pooled_scale);
            untaught.push(Head { given: prototypes.iter().map(|vector| Point::of(vector)).collect(), ..head });
        }
        let (all, mut rows): (Vec<_>, _) = (examples.iter().zip(&points).collect(), Vec::new());
        for fold in 0..FOLDS {
            // By a hash of the place, since work often comes in a cycle.
            let is_held = |i: usize| (i.wrapping_mul(0x9E37_79B9) >> 11) % FOLDS == fold;
            let part = |held: bool| (0..all.len()).filter(move |i| is_held(*i) == held).map(|i| all[i]);
            let heads = Heads::fit(&layout, &untaught, &part(false).collect::<Vec<_>>());
            let (cases, points): (Vec<_>, Vec<_>) = part(true).map(|(it, point)| (&it.case, point.clone())).unzip();
            let signals = heads.signals(&layout, &cases, &points).into_iter().zip(part(true));
            rows.extend(signals.filter_map(|(signals, (example, _))| Some((signals?, example.is_changed))));
        }
        Ok(Self { heads: Heads::fit(&layout, &untaught, &all), joiner: Logistic::fit(&rows), pool, layout })
    }

    pub fn is_for(&self, judge: &Local) -> bool {
        self.pool.encoding == judge.encoding
    }

    /// For each case, the chance that a person would change or dismiss it. It is 1 for an input of a new kind.
    pub fn risks(&self, cases: &[&Case], encode: impl Encode) -> Result<Vec<f64>> {
        let texts: Vec<String> = cases.iter().map(|case| self.layout.text(case)).collect();
        let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
        let signals = self.heads.signals(&self.layout, cases, &self.pool.embed(&texts, encode(&texts)?));
        let signals = signals.into_iter().zip(cases).map(|(it, case)| it.filter(|_| self.layout.is_familiar(case)));
        Ok(signals.map(|signals| signals.map_or(1.0, |signals| self.joiner.chance(&signals))).collect())
    }

    /// The [`Header`], then the n-grams' counts and each head's weights, little-endian.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Self { pool, heads, layout, joiner } = self;
        let (encoding, texts) = (pool.encoding.id(), pool.rarity.texts);
        let header = Header { encoding, texts, layout, rates: &heads.rates, joiner };
        let mut bytes = serde_json::to_vec(&header).unwrap_or_default();
        bytes.push(b'\n');
        bytes.extend(pool.rarity.counts.iter().flat_map(|count| count.to_le_bytes()));
        bytes.extend(heads.heads.iter().flat_map(|head| &head.weights.values).flat_map(|x| x.to_le_bytes()));
        bytes
    }

    /// `None` unless the bytes are those of a gate that was fitted with this judge's encoding.
    pub fn from_bytes(judge: &Local, bytes: &[u8]) -> Option<Self> {
        let end = bytes.iter().position(|byte| *byte == b'\n')?;
        let Header::<Layout, _, _> { encoding, texts, layout, rates, joiner } =
            serde_json::from_slice(&bytes[..end]).ok()?;
        let mut bytes = &bytes[end + 1..];
        let pool = Pool::with_rarity(judge, Rarity { texts, counts: take(&mut bytes, BUCKETS, u16::from_le_bytes)? });
        let options = layout.choices.iter().map(|choice| choice.options.clone());
        let mut heads = Vec::new();
        for labels in [LABELS.map(String::from).into()].into_iter().chain(options) {
            let mut head = blank_head(labels, &pool);
            head.weights.values = take(&mut bytes, head.weights.values.len(), f32::from_le_bytes)?;
            heads.push(head);
        }
        let is_whole = encoding == judge.encoding_id() && bytes.is_empty();
        is_whole.then_some(Self { pool, heads: Heads { heads, rates }, layout, joiner })
    }
}
