//! Putting questions to the judge, for any use but a column's fill: the switch, the budget and the log.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use parking_lot::Mutex;

use super::registry::Answerer;
use super::{AT_ONCE, budget, purge};
use crate::domain::answer::AnswerStatus;
use crate::domain::answer::question::{DEFAULT_THRESHOLD, Questions, check_questions};
use crate::domain::answer::usage::Usage;
use crate::domain::config::settings::Use;
use crate::domain::error::{Error, Result};
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::text::words;
use crate::engine::decisions::Decision;
use crate::engine::{Context, columns};
use crate::judge::{Judge, Reply, builtin, hosted};
use crate::store::NewAnswer;

#[derive(Clone, Copy)]
pub struct Asking<'a> {
    /// A judge's name, if it is not `[judge]`.
    pub judge: Option<&'a str>,
    pub used_for: Use,
    /// No answer is `auto`.
    pub is_advisory: bool,
    /// A shorter time than a hosted judge usually gets.
    pub within: Option<Duration>,
}

impl Asking<'_> {
    pub fn of(used_for: Use) -> Self {
        Self { judge: None, used_for, is_advisory: false, within: None }
    }
}

pub fn ask_one(cx: &Context, asking: Asking, state: Json, questions: &Questions) -> Result<Decision> {
    ask(cx, asking, &[state], questions)?.pop().ok_or_else(|| Error::internal("The judge gave no result."))?
}

pub fn ask(cx: &Context, asking: Asking, states: &[Json], questions: &Questions) -> Result<Vec<Result<Decision>>> {
    check_questions(questions)?;
    cx.read(|db| db.settings())?.require(asking.used_for)?;
    let judge = cx.manifest.judge_named(asking.judge)?;
    purge(cx.core)?;
    let (replies, may_be_sure) = match cx.core.answerer(judge) {
        Answerer::Judge(judge) => (ask_judge(cx, asking, &*judge, states, questions)?, vec![true; questions.len()]),
        Answerer::Learner { encoder } => {
            let (replies, has_learned) = ask_built_in(cx, encoder, states, questions)?;
            // It has a hosted judge's limit on size, so that a change of judge breaks no program.
            let fits = states.iter().map(|state| hosted::SYSTEM_ONE.request(encoder, state, questions));
            (fits.zip(replies).map(|(fits, reply)| fits.map(|_| reply)).collect(), has_learned)
        }
    };
    let model = replies.iter().flatten().next().map_or(judge.model(), |reply| &reply.model).to_owned();
    let fingerprints: Vec<String> = questions.values().map(|question| question.fingerprint()).collect();
    cx.core.write(Topic::Judge, |db| {
        let Asking { used_for, is_advisory, .. } = asking;
        let log = |Reply { model, predictions, usage }: Reply| {
            let (mut decision, mut answers) = (None, IndexMap::new());
            for (i, ((key, question), prediction)) in questions.iter().zip(predictions).enumerate() {
                let (fingerprint, threshold) = (&fingerprints[i], question.review().unwrap_or(DEFAULT_THRESHOLD));
                let answer = &prediction.answer(question, (may_be_sure[i] && !is_advisory).then_some(threshold));
                let (at, actor) = (cx.now(), &cx.actor.name);
                let new = NewAnswer { at, used_for, actor, model: &model, key, fingerprint, answer };
                decision = Some(db.log_answer(decision, &new)?);
                answers.insert(key.clone(), answer.clone());
            }
            Ok(Decision { decision_id: decision.unwrap_or_default(), model, answers, usage })
        };
        let decisions: Vec<Result<Decision>> = replies
            .into_iter()
            .map(|reply| reply.map_or_else(|failure| Ok(Err(failure)), |reply| log(reply).map(Ok)))
            .collect::<Result<_>>()?;
        let action = if used_for == Use::Guardrail { used_for.as_str() } else { cx.about.name };
        db.add_activity(cx.now(), &cx.actor.name, action, &activity_line(questions.len(), &decisions, &model))?;
        Ok(decisions)
    })
}

fn ask_judge(
    cx: &Context,
    asking: Asking,
    judge: &dyn Judge,
    states: &[Json],
    questions: &Questions,
) -> Result<Vec<Result<Reply>>> {
    let sooner = asking.within.map(|time| Instant::now() + time);
    let bodies: Vec<Result<String>> = states.iter().map(|state| judge.request(state, questions)).collect();
    let connection = judge.connect(cx.core.judge_folder(), cx.core.options.deadlines)?;
    let (requests, now) = (bodies.iter().flatten().count(), cx.now());
    cx.core.write(Topic::Judge, |db| budget::reserve(db, asking.used_for, requests, now))?;
    let deadline = sooner.into_iter().fold(Instant::now() + judge.call_time(cx.core.options.deadlines), Instant::min);
    let (next, replies) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    std::thread::scope(|scope| {
        for _ in 0..bodies.len().min(AT_ONCE) {
            scope.spawn(|| {
                while let index = next.fetch_add(1, Ordering::SeqCst)
                    && let Some(body) = bodies.get(index)
                {
                    let reply = body.clone().and_then(|body| connection.ask(&body, questions, deadline));
                    replies.lock().push((index, reply));
                }
            });
        }
    });
    let mut replies = replies.into_inner();
    replies.sort_by_key(|(index, _)| *index);
    let billed = replies.iter().filter(|(_, reply)| budget::is_billed(reply)).count();
    cx.core.write_lazily(Topic::Judge, |db| budget::refund(db, requests - billed, now))?;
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
        (cx.core.built_in.judge(cx.core, encoder), states.iter().map(builtin::text_of).collect::<Vec<_>>());
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    let (encodings, mut has_learned) = (judge.encode(&texts)?, Vec::new());
    let mut replies: Vec<Reply> = states
        .iter()
        .map(|_| Reply { model: judge.name().into(), predictions: Vec::new(), usage: Usage::default() })
        .collect();
    for question in questions.values() {
        let learned = columns::learned(cx, &judge, question)?;
        has_learned.push(learned.as_ref().is_some_and(|(_, is_advisory)| !is_advisory));
        let model = learned.map_or_else(|| judge.untaught(question), |(model, _)| Ok(model))?;
        let predictions = model.predict_once(&texts, encodings.clone(), usize::MAX);
        for (reply, mut prediction) in replies.iter_mut().zip(predictions) {
            prediction.probabilities.sort_by_cached_key(|label, _| question.labels().position(|known| known == label));
            reply.predictions.push(prediction);
        }
    }
    Ok((replies, has_learned))
}

/// `asked 2 questions about each of 10 rows: 12 auto, 6 review; 1 row got no answer (model: jev-1.13.0)`
fn activity_line(questions: usize, decisions: &[Result<Decision>], model: &str) -> String {
    let (states, failed) = (decisions.len(), decisions.iter().filter(|it| it.is_err()).count());
    let mut line = format!("asked {}", words::count(questions as u64, "question"));
    if states > 1 {
        line += &format!(" about each of {}", words::count(states as u64, "row"));
    }
    if failed == states {
        return format!("{line}, and got no answer (model: {model})");
    }
    let answers = || decisions.iter().flatten().flat_map(|decision| decision.answers.values());
    let counts = AnswerStatus::ALL.iter().map(|status| (answers().filter(|it| it.status == *status).count(), status));
    let counts: Vec<String> = counts.filter(|(n, _)| *n > 0).map(|(n, status)| format!("{n} {status}")).collect();
    line += &format!(": {}", counts.join(", "));
    if failed > 0 {
        line += &format!("; {} got no answer", words::count(failed as u64, "row"));
    }
    format!("{line} (model: {model})")
}
