//! Direct decisions, on one state or on rows.

use std::sync::atomic::{AtomicUsize, Ordering};

use indexmap::IndexMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{AT_ONCE, budget, configured, purge};
use crate::domain::actor::Need;
use crate::domain::answer::Answer;
use crate::domain::error::{Error, Result};
use crate::domain::ids::{DecisionId, RowId};
use crate::domain::json::Json;
use crate::domain::judge_config::{HostedConfig, JudgeConfig};
use crate::domain::log::Topic;
use crate::domain::page::Page;
use crate::domain::question::{DEFAULT_THRESHOLD, Questions, check_questions};
use crate::domain::settings::Use;
use crate::domain::table::Field;
use crate::domain::{limits, words};
use crate::engine::{About, Context, Operation, columns, tables};
use crate::judge::hosted::{self, Hosted, Reply};
use crate::judge::local;
use crate::store::NewAnswer;

/// Asks the judge about a text or a JSON object.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Decide {
    pub state: Json,
    pub questions: Questions,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Decision {
    pub decision_id: DecisionId,
    pub model: String,
    pub answers: IndexMap<String, Answer>,
}

impl Operation for Decide {
    type Reply = Decision;
    const ABOUT: About = About::new("decide", Need::READ, "ask the judge");

    fn run(self, cx: &Context) -> Result<Decision> {
        match &self.state {
            Json::Object(_) => limits::check_depth("The state", &self.state)?,
            Json::String(text) if !text.trim().is_empty() => {}
            _ => return Err(Error::invalid("The state must be some text, or a JSON object.")),
        }
        decide(cx, &[self.state], &self.questions)?.pop().ok_or_else(|| Error::internal("The judge gave no result."))?
    }
}

/// Asks the judge about each of up to 50 rows. It fails only if every row does.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DecideRows {
    pub table: String,
    pub ids: Vec<RowId>,
    /// The fields to send. All, if left out.
    pub fields: Option<Vec<String>>,
    pub questions: Questions,
}

/// One row's decision, or why it has none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RowDecision {
    pub row_id: RowId,
    pub decision_id: Option<DecisionId>,
    pub model: Option<String>,
    pub answers: IndexMap<String, Answer>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

impl Operation for DecideRows {
    type Reply = Page<RowDecision>;
    const ABOUT: About = About::new("decide.rows", Need::READ, "ask the judge");

    fn run(mut self, cx: &Context) -> Result<Page<RowDecision>> {
        limits::check_count("rows in a decision", self.ids.len(), limits::DECIDE_ROWS)?;
        self.ids = self.ids.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect();
        if self.ids.is_empty() || self.fields.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::invalid("Name at least one row in `ids`, and at least one field if `fields` is given."));
        }
        let states: Vec<Json> = cx.read(|db| {
            let table = db.table(&self.table)?;
            let fields: Vec<&Field> = match &self.fields {
                Some(names) => names.iter().map(|name| table.field(name)).collect::<Result<_>>()?,
                None => table.fields.iter().collect(),
            };
            self.ids.iter().map(|id| Ok(tables::existing_row(db, &table, *id)?.object(&table, &fields))).collect()
        })?;
        let results = decide(cx, &states, &self.questions)?;
        if let (false, Some(Err(first))) = (results.iter().any(Result::is_ok), results.first()) {
            return Err(first.clone());
        }
        let row = |(row_id, result): (RowId, Result<Decision>)| match result {
            Ok(Decision { decision_id, model, answers }) => {
                RowDecision { row_id, decision_id: Some(decision_id), model: Some(model), answers, error: None }
            }
            Err(error) => {
                RowDecision { row_id, decision_id: None, model: None, answers: IndexMap::new(), error: Some(error) }
            }
        };
        Ok(Page::whole(self.ids.into_iter().zip(results).map(row).collect()))
    }
}

fn decide(cx: &Context, states: &[Json], questions: &Questions) -> Result<Vec<Result<Decision>>> {
    check_questions(questions)?;
    cx.read(|db| db.settings())?.require(Use::Agents)?;
    let judge = configured(&cx.manifest)?;
    purge(cx.core)?;
    let bodies: Vec<Result<String>> =
        states.iter().map(|state| hosted::request(judge.model(), state, questions)).collect();
    let (replies, may_be_sure) = match judge {
        JudgeConfig::Hosted(config) => (ask_hosted(cx, config, bodies, questions)?, vec![true; questions.len()]),
        JudgeConfig::Local { encoder } => {
            let (replies, has_learned) = ask_built_in(cx, encoder, states, questions)?;
            (bodies.into_iter().zip(replies).map(|(fits, reply)| fits.map(|_| reply)).collect(), has_learned)
        }
    };
    let answered: Vec<&Reply> = replies.iter().flatten().collect();
    let (asked, model) =
        (words::count(questions.len() as u64, "question"), answered.first().map_or(judge.model(), |r| &r.model));
    cx.audit(format!("{asked}: {} answered, {} failed, by {model}", answered.len(), replies.len() - answered.len()));
    let fingerprints: Vec<String> = questions.values().map(|question| question.fingerprint()).collect();
    cx.write(Topic::Judge, |db| {
        let log = |Reply { model, readings }: Reply| {
            let (mut decision, mut answers) = (None, IndexMap::new());
            for (i, ((key, question), reading)) in questions.iter().zip(readings).enumerate() {
                let (fingerprint, threshold) = (&fingerprints[i], question.review().unwrap_or(DEFAULT_THRESHOLD));
                let answer = &reading.answer(question, may_be_sure[i].then_some(threshold));
                let (at, actor) = (cx.now(), &cx.actor.name);
                let new = NewAnswer { at, used_for: Use::Agents, actor, model: &model, key, fingerprint, answer };
                decision = Some(db.log_answer(decision, &new)?);
                answers.insert(key.clone(), answer.clone());
            }
            Ok(Decision { decision_id: decision.unwrap_or_default(), model, answers })
        };
        replies
            .into_iter()
            .map(|reply| reply.map_or_else(|failure| Ok(Err(failure)), |reply| log(reply).map(Ok)))
            .collect()
    })
}

fn ask_hosted(
    cx: &Context,
    config: &HostedConfig,
    bodies: Vec<Result<String>>,
    questions: &Questions,
) -> Result<Vec<Result<Reply>>> {
    let hosted = Hosted::connect(config, &cx.core.root, cx.core.options.deadlines)?;
    let (requests, now) = (bodies.iter().flatten().count(), cx.now());
    cx.core.write(Topic::Judge, |db| budget::reserve(db, Use::Agents, requests, now))?;
    let (deadline, next, replies) = (hosted.deadline(), AtomicUsize::new(0), Mutex::new(Vec::new()));
    std::thread::scope(|scope| {
        for _ in 0..bodies.len().min(AT_ONCE) {
            scope.spawn(|| {
                while let index = next.fetch_add(1, Ordering::SeqCst)
                    && let Some(body) = bodies.get(index)
                {
                    let reply = body.clone().and_then(|body| hosted.ask(&body, questions, deadline));
                    replies.lock().push((index, reply));
                }
            });
        }
    });
    let mut replies = replies.into_inner();
    replies.sort_by_key(|(index, _)| *index);
    let answered = replies.iter().filter(|(_, reply)| reply.is_ok()).count();
    cx.core.write_lazily(Topic::Judge, |db| budget::refund(db, requests - answered, now))?;
    Ok(replies.into_iter().map(|(_, reply)| reply).collect())
}

/// Also tells for each question whether an answer may be `auto`: a column that is not advisory has taught it.
/// Nothing is stored here, so a direct decision leaves no trace of its state or its questions.
fn ask_built_in(
    cx: &Context,
    encoder: &str,
    states: &[Json],
    questions: &Questions,
) -> Result<(Vec<Reply>, Vec<bool>)> {
    let (judge, texts) =
        (cx.core.built_in.judge(cx.core, encoder), states.iter().map(local::text_of).collect::<Vec<_>>());
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    let (encodings, mut has_learned) = (judge.encode(&texts)?, Vec::new());
    let mut replies: Vec<Reply> =
        states.iter().map(|_| Reply { model: judge.name().into(), readings: Vec::new() }).collect();
    for question in questions.values() {
        let learned = columns::learned(cx.core, &judge, question)?;
        has_learned.push(learned.as_ref().is_some_and(|(_, is_advisory)| !is_advisory));
        let model = learned.map_or_else(|| judge.untaught(question), |(model, _)| Ok(model))?;
        let readings = model.head().read(&model.pool().place(&texts, encodings.clone()), usize::MAX);
        for (reply, mut reading) in replies.iter_mut().zip(readings) {
            reading.probabilities.sort_by_cached_key(|label, _| question.labels().position(|known| known == label));
            reply.readings.push(reading);
        }
    }
    Ok((replies, has_learned))
}
