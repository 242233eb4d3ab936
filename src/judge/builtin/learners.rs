//! The two learners: one that reads the text, and one that builds on outside models' answers too.

use std::sync::Arc;

use super::combiner::{Combiner, Evidence};
use super::head::Head;
use super::matrix::{Matrix, log_softmax};
use super::point::Point;
use super::{Encode, Local, Model, Pool};
use crate::domain::answer::Prediction;
use crate::domain::answer::question::Question;
use crate::domain::error::Result;
use crate::domain::text::words::sha256;
use crate::judge::{Input, Learner};

const FOLDS: usize = 5;
/// The combiner has few weights, and learns them from this many of the examples at most.
const COMBINER_EXAMPLES: usize = 2_000;
/// With tags, from this many pairs of an example and a tag at most.
const COMBINER_TAGS: usize = 20_000;

/// Softmax regression on a text's point.
pub struct TextLearner<'a> {
    pool: Arc<Pool>,
    /// It goes by the question's own words.
    untaught: Head,
    encode: &'a dyn Encode,
}

impl<'a> TextLearner<'a> {
    pub fn new(judge: &Local, question: &Question, pool: Arc<Pool>, encode: &'a dyn Encode) -> Result<Self> {
        Ok(Self { untaught: judge.head(question, &pool, encode)?, pool, encode })
    }

    fn points(&self, examples: &[(&Input, &str)]) -> Result<Vec<Point>> {
        self.pool.points(&examples.iter().map(|(input, _)| input.text.as_str()).collect::<Vec<_>>(), self.encode)
    }

    fn head(&self, examples: &[(&Input, &str)]) -> Result<Head> {
        let labels: Vec<&str> = examples.iter().map(|(_, label)| *label).collect();
        Ok(self.untaught.clone().taught(&self.points(examples)?, &labels))
    }

    /// A head for each fold, which has learned the examples of all the other folds.
    fn heads_by_fold(&self, examples: &[(&Input, &str)]) -> Result<Vec<Head>> {
        let folds: Vec<usize> = examples.iter().map(|(input, _)| fold_of(input)).collect();
        let head = |fold: usize| {
            let others = examples.iter().zip(&folds).filter(|(_, own)| **own != fold).map(|(example, _)| *example);
            self.head(&others.collect::<Vec<_>>())
        };
        (0..FOLDS).map(head).collect()
    }
}

impl Learner for TextLearner<'_> {
    type Model = Model;

    fn fit(&self, examples: &[(&Input, &str)]) -> Result<Model> {
        Ok(Model::new(self.pool.clone(), self.head(examples)?, None))
    }

    fn predict(&self, model: &Model, inputs: &[&Input], most: usize) -> Result<Vec<Prediction>> {
        model.predict(inputs, most, self.encode)
    }
}

/// A text always falls in the same fold, so that a row, or a copy of it, is never scored by a head that has seen it.
fn fold_of(input: &Input) -> usize {
    usize::from(sha256(&input.text)[0]) % FOLDS
}

/// Each input's logits, from the head of its fold.
fn logits_by_fold(heads: &[Head], inputs: &[&Input], points: &[Point]) -> Matrix {
    let mut logits = Matrix::zeros(inputs.len(), heads[0].labels.len());
    let folds: Vec<usize> = inputs.iter().map(|input| fold_of(input)).collect();
    for (fold, head) in heads.iter().enumerate() {
        let own: Vec<usize> = (0..inputs.len()).filter(|i| folds[*i] == fold).collect();
        let part = head.logits(&own.iter().map(|i| points[*i].clone()).collect::<Vec<_>>());
        own.iter().enumerate().for_each(|(at, i)| logits.row_mut(*i).copy_from_slice(part.row(at)));
    }
    logits
}

/// The answer of most of a row's outside models, or of the first among equals. It keeps its confidence only if
/// no model disagrees.
pub fn vote(outside: &[Option<Prediction>]) -> Option<Prediction> {
    let answers = || outside.iter().flatten();
    let votes = |answer: &&Prediction| answers().filter(|other| other.label == answer.label).count();
    let chosen = answers().rev().max_by_key(votes)?;
    Some(if votes(&chosen) == answers().count() {
        chosen.clone()
    } else {
        Prediction::without_confidence(&chosen.label)
    })
}

/// Heads that have learned the outside models' answers, which cost no review. Where one disagrees with the answer to a
/// row that it has not seen, the models have treated like texts differently, and that answer is often wrong.
pub struct Distilled(pub(super) Vec<Head>);

impl Distilled {
    /// How many rows are worth learning from.
    pub const ROWS: usize = 2_000;

    pub fn of(learner: &TextLearner, rows: &[Input]) -> Result<Self> {
        let votes: Vec<_> = rows.iter().filter_map(|input| Some((input, vote(&input.outside)?))).collect();
        let examples: Vec<(&Input, &str)> = votes.iter().map(|(input, vote)| (*input, vote.label.as_str())).collect();
        learner.heads_by_fold(&examples).map(Self)
    }
}

/// What a model has beside its head, if it builds on outside answers.
pub(super) struct Stack {
    pub distilled: Arc<Distilled>,
    pub combiner: Combiner,
}

impl Stack {
    /// `from_text` has the logits of the model's own head.
    pub fn logits(&self, inputs: &[&Input], points: &[Point], head: &Head, from_text: &Matrix) -> Matrix {
        let evidence = evidence(&self.distilled, inputs, points, head, from_text);
        let scores = evidence.iter().map(|it| self.combiner.logits(it));
        let values = if head.is_tags { scores.map(|it| it[1] - it[0]).collect() } else { scores.flatten().collect() };
        Matrix { values, width: head.labels.len() }
    }
}

/// One for each row. For tags, one for each row and tag, as a choice between lacking it and having it.
fn evidence(
    distilled: &Distilled,
    inputs: &[&Input],
    points: &[Point],
    head: &Head,
    from_text: &Matrix,
) -> Vec<Evidence> {
    let (labels, from_distilled) = (&head.labels, logits_by_fold(&distilled.0, inputs, points));
    if head.is_tags {
        let of_row =
            |(i, input): (usize, &&Input)| tag_evidence(head, input, [from_text.row(i), from_distilled.row(i)]);
        return inputs.iter().enumerate().flat_map(of_row).collect();
    }
    let vote = |answer: &Option<Prediction>| {
        let answer = answer.as_ref()?;
        Some((labels.iter().position(|label| *label == answer.label)?, answer.stated_confidence()))
    };
    let of_row = |(i, input): (usize, &&Input)| {
        let mut heads = [from_text, &from_distilled].map(|logits| logits.row(i).to_vec());
        heads.iter_mut().for_each(|logits| log_softmax(logits));
        Evidence { heads, votes: input.outside.iter().map(vote).collect() }
    };
    inputs.iter().enumerate().map(of_row).collect()
}

fn tag_evidence(head: &Head, input: &Input, logits: [&[f32]; 2]) -> Vec<Evidence> {
    let answers: Vec<_> = input.outside.iter().map(|it| it.as_ref().map(|it| (it, head.marks(&it.label)))).collect();
    let of_tag = |(at, tag): (usize, &String)| {
        let mut heads = logits.map(|logits| vec![0.0, logits[at]]);
        heads.iter_mut().for_each(|logits| log_softmax(logits));
        let vote = |(answer, marks): &(&Prediction, Vec<bool>)| {
            let confidence = answer.probabilities.get(tag).map(|chance| chance.max(1.0 - chance));
            (usize::from(marks[at]), confidence.or(answer.stated_confidence()))
        };
        Evidence { heads, votes: answers.iter().map(|answer| answer.as_ref().map(vote)).collect() }
    };
    head.labels.iter().enumerate().map(of_tag).collect()
}

/// Learns from reviews where the outside models go wrong, and which of them to believe.
pub struct StackingLearner<'a> {
    pub text: &'a TextLearner<'a>,
    pub distilled: Arc<Distilled>,
}

impl Learner for StackingLearner<'_> {
    type Model = Model;

    fn fit(&self, examples: &[(&Input, &str)]) -> Result<Model> {
        let head = self.text.head(examples)?;
        let most = if head.is_tags {
            COMBINER_EXAMPLES.min(COMBINER_TAGS / head.labels.len().max(1))
        } else {
            COMBINER_EXAMPLES
        };
        let step = examples.len().div_ceil(most).max(1);
        let some: Vec<(&Input, &str)> = examples.iter().copied().step_by(step).collect();
        let (inputs, points): (Vec<&Input>, _) =
            (some.iter().map(|(input, _)| *input).collect(), self.text.points(&some)?);
        // The head is right on every example that it was taught, so the combiner is shown what it says of unseen ones.
        let held_out = logits_by_fold(&self.text.heads_by_fold(&some)?, &inputs, &points);
        let evidence = evidence(&self.distilled, &inputs, &points, &head, &held_out);
        let index = |label: &str| head.labels.iter().position(|known| known == label);
        let right: Vec<Option<usize>> = match head.is_tags {
            true => some.iter().flat_map(|(_, label)| head.marks(label)).map(|has| Some(has.into())).collect(),
            false => some.iter().map(|(_, label)| index(label)).collect(),
        };
        let labelled = evidence.into_iter().zip(right).filter_map(|(evidence, right)| Some((evidence, right?)));
        let models = inputs.first().map_or(0, |input| input.outside.len());
        let answers = if head.is_tags { 2 } else { head.labels.len() };
        let combiner = Combiner::fit(answers, models, &labelled.collect::<Vec<_>>());
        Ok(Model::new(self.text.pool.clone(), head, Some(Stack { distilled: self.distilled.clone(), combiner })))
    }

    fn predict(&self, model: &Model, inputs: &[&Input], most: usize) -> Result<Vec<Prediction>> {
        self.text.predict(model, inputs, most)
    }
}
