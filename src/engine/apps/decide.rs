//! A viewer's question, and what they chose in the end.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::app::{App, AppVersion};
use crate::domain::config::settings::Use;
use crate::domain::error::{Code, Error, Result};
use crate::domain::ids::{DecisionId, RowId};
use crate::domain::json::Json;
use crate::domain::log::{HumanOutcome, LogEntry, Topic};
use crate::domain::tables::table::{Field, Table};
use crate::domain::text::words;
use crate::domain::time::Span;
use crate::engine::decisions::Decision;
use crate::engine::judges::{self, Asking};
use crate::engine::{About, Context, Operation, tables};
use crate::store::{AppCall, Db};

/// A viewer gets this many decisions in this time, per app.
const RATE: (u64, Duration) = (10, Duration::from_secs(10));
const OUTCOME_WITHIN: Span = Span::days(1);

/// Asks one of the app's decision sets about a row, or about values that the viewer has typed.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AppDecide {
    /// The app's name.
    pub app: String,
    /// The name of one of the app's decision sets.
    pub set: String,
    /// The row to ask about, unless values are given.
    pub row_id: Option<RowId>,
    /// An object of the set's fields. Nothing else in it is sent.
    pub values: Option<Json>,
    /// The version that the viewer runs, if it may be older than the published one.
    pub version: Option<u32>,
}

impl Operation for AppDecide {
    type Reply = Decision;
    const ABOUT: About = About::new("apps.decide", Need::READ, "use an app").is_read(false);

    fn run(self, cx: &Context) -> Result<Decision> {
        let (call, state, set) = cx.core.write_lazily(Topic::Judge, |db| {
            let app = db.app(&self.app)?;
            let live = published_to(cx, db, &app)?;
            let run = self.version.map_or(Ok(live.clone()), |number| db.app_version(&app, number))?;
            // An older version may ask only what the published one still declares.
            let (set, sources) =
                run.set(&self.set).filter(|set| Some(*set) == live.set(&self.set)).ok_or_else(|| {
                    let (set, declared) =
                        (words::excerpt(&self.set), words::some_of(live.manifest.decision_sets.keys()));
                    Error::not_found(format!(
                        "Version {} of {} has no published decision set '{set}'. Version {} has: {declared}.",
                        run.number, app.name, live.number
                    ))
                })?;
            let (table, fields) = super::sources(db, &self.set, sources)?;
            db.settings()?.require(Use::Apps)?;
            cx.manifest.judge_named(None)?;
            let state = self.state(db, &table, &fields)?;
            if db.app_calls_since(app.id, &cx.actor.name, cx.now() - RATE.1)? >= RATE.0 {
                let (most, seconds) = (RATE.0, RATE.1.as_secs());
                let message = format!(
                    "The limit is {most} decisions in {seconds} seconds for each viewer of an app. Wait a little."
                );
                return Err(Error::new(Code::Limit, message).with("limit", most).with("retryAfterSeconds", seconds));
            }
            let (viewer, at) = (cx.actor.name.clone(), cx.now());
            let call =
                db.add_app_call(&AppCall { app: app.id, viewer, at, version: live.number, set: self.set.clone() })?;
            Ok((call, state, set.clone()))
        })?;
        let asking = Asking { is_advisory: set.advisory, ..Asking::of(Use::Apps) };
        let decision = judges::ask_one(cx, asking, state, &set.questions)?;
        cx.core.write_lazily(Topic::Judge, |db| db.answer_app_call(call, decision.decision_id))?;
        Ok(decision)
    }
}

fn published_to(cx: &Context, db: &Db, app: &App) -> Result<AppVersion> {
    let name = &app.name;
    let unpublished =
        || Error::forbidden(format!("{name} is not published. Its author does that with `loupe apps publish`."));
    let live = db.app_version(app, app.live_version().ok_or_else(unpublished)?)?;
    match live.manifest.admits(&cx.actor) {
        true => Ok(live),
        false => Err(Error::forbidden(format!("{name} is not published to {}. Ask its author.", cx.actor.name))),
    }
}

impl AppDecide {
    /// Made of the declared fields alone.
    fn state(&self, db: &Db, table: &Table, fields: &[Field]) -> Result<Json> {
        let values = match (self.row_id, self.values.as_ref().map(Json::as_object)) {
            (Some(id), None) => {
                return Ok(tables::existing_row(db, table, id)?.object(table, fields));
            }
            (None, Some(Some(values))) => values,
            _ => return Err(Error::invalid("Give either `rowId`, or `values` as an object of the set's fields.")),
        };
        let typed = |field: &Field| -> Result<Json> {
            let given = values.iter().find(|(name, _)| table.find(name).is_some_and(|named| named.id == field.id));
            // A form that is half filled in may ask too.
            let given = given.map(|(_, value)| value).filter(|value| !value.is_null());
            Ok(field.read(given.map(|value| field.store(value)).transpose()?.flatten().as_deref()))
        };
        let state: Vec<_> =
            fields.iter().map(|field| Ok((field.name.as_str(), typed(field)?))).collect::<Result<_>>()?;
        if state.iter().all(|(_, value)| value.is_null()) {
            let names = words::some_of(fields.iter().map(|field| &field.name));
            return Err(Error::invalid(format!("`values` has none of the fields that '{}' reads: {names}.", self.set)));
        }
        Ok(Json::object(state))
    }
}

/// Records what the viewer chose for one question of their own decision: once, and within 24 hours.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AppOutcome {
    /// The app's name.
    pub app: String,
    /// The decision that the viewer acted on.
    pub decision_id: DecisionId,
    /// The question's key.
    pub question: String,
    /// An option or a level, or `true` or `false`.
    pub value: Json,
}

impl Operation for AppOutcome {
    type Reply = LogEntry;
    const ABOUT: About = About::new("apps.outcome", Need::READ, "use an app").is_read(false);

    fn run(self, cx: &Context) -> Result<LogEntry> {
        let (id, key) = (self.decision_id, words::excerpt(&self.question));
        cx.write(Topic::Judge, |db| {
            let app = db.app(&self.app)?;
            let missing = || Error::not_found(format!("{} made no decision {id} with a question '{key}'.", app.name));
            let call = db.app_call(id)?.filter(|call| call.app == app.id).ok_or_else(missing)?;
            if call.viewer != cx.actor.name {
                return Err(Error::forbidden(format!(
                    "Decision {id} is another viewer's, and only they can say what they chose."
                )));
            }
            let version = db.app_version(&app, call.version)?;
            let question = version.set(&call.set).and_then(|(set, _)| set.questions.get(&self.question));
            let (question, mut entry) = question.zip(db.logged_answer(id, &self.question)?).ok_or_else(missing)?;
            if entry.outcome.is_some() {
                return Err(Error::conflict(format!(
                    "'{key}' of decision {id} has its outcome already, and takes only one."
                )));
            }
            if call.at + OUTCOME_WITHIN.0 <= cx.now() {
                return Err(Error::conflict(format!(
                    "Decision {id} is over 24 hours old, and takes no outcome any more."
                )));
            }
            let label = question.label_of(&self.value);
            if !question.allows(&label) || question.is_unsure(&label) {
                let (label, options) = (words::excerpt(&label), words::some_of(question.options().keys()));
                return Err(Error::invalid(format!("'{label}' is no answer to '{key}'. Give one of: {options}.")));
            }
            let chosen = question.value_of(&label);
            entry.outcome = Some(if chosen == entry.value { HumanOutcome::Confirmed } else { HumanOutcome::Changed });
            entry.chosen = Some(chosen);
            db.save_outcome(&entry).map(|()| entry)
        })
    }
}
