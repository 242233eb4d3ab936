//! A method, and the rules that its inputs and callers must meet.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::auto_approval::AutoApprove;
use super::jewel::{Entry, Jewel, OnInsert};
use super::proposal::Verdict;
use super::schema::Schema;
use crate::domain::actor::Actor;
use crate::domain::error::{Error, Result};
use crate::domain::json::{Json, Object};
use crate::domain::limits;
use crate::domain::team::rule::Rule;
use crate::domain::text::words;
use crate::domain::time::Span;
use crate::domain::training::tuning::Tuning;

names! {
    /// How far a proposal goes without a person.
    #[non_exhaustive]
    pub enum Autonomy {
        Manual = "manual",
        Shadow = "shadow",
        Approve = "approve",
        Auto = "auto",
    }
}

names! {
    /// Who carries out an approved input, and how.
    #[non_exhaustive]
    pub enum MethodKind {
        /// loupe runs a function, whose writes to tables commit with the decision.
        TypeScript = "typescript",
        /// loupe runs a program.
        Command = "command",
        /// The program that made the proposal reads the verdict and acts.
        CallerApplied = "caller-applied",
    }
}

names! {
    /// Where the work goes that an `auto` method does not do.
    #[non_exhaustive]
    pub enum Fallback {
        Queue = "queue",
    }
}

/// One verb of a team's work, as the manifest declares it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Method {
    /// The id by which it is proposed and called.
    pub id: String,
    /// Its name on screens.
    pub name: String,
    /// More about it, in words.
    pub description: Option<String>,
    /// What carries it out.
    pub kind: MethodKind,
    /// The program and its arguments, for a command method.
    pub command: Vec<String>,
    /// Where its code is, for a TypeScript method.
    pub script: Option<Entry>,
    /// The proposer that comes with it.
    pub jewel: Option<Jewel>,
    /// The table whose new rows go to that jewel.
    pub on_insert: Option<OnInsert>,
    /// How its own model is trained and served.
    pub tuning: Option<Tuning>,
    /// How long one run may take.
    pub timeout: Span,
    /// The JSON Schema of its input.
    pub schema: Option<Schema>,
    /// The input's fields that say what the work is about.
    pub subject: Vec<String>,
    /// The roles that an actor needs to run it.
    pub roles: Vec<String>,
    /// The agents that may call it, or commit at `auto`. With `auto_approve`, those whose proposals it covers.
    pub agents: Vec<String>,
    /// What the console offers when an item is dismissed.
    pub dismiss_reasons: Vec<String>,
    /// How far its proposals go.
    pub autonomy: Autonomy,
    /// The share of the work that the autonomy level applies to.
    pub sample_rate: f64,
    /// The agreement that the interval's lower end has to reach before `auto` is advised.
    pub auto_bar: f64,
    /// How long a proposal waits for a person's action.
    pub attribution_window: Span,
    /// The error budget within which proposals are approved with no person.
    #[serde(default)]
    pub auto_approve: Option<AutoApprove>,
    /// At `auto`, where its control group and its failed runs go.
    #[serde(default)]
    pub fallback: Option<Fallback>,
    /// What is asked of the items whose inputs match.
    #[serde(default)]
    pub rules: Vec<Rule>,
    /// Whether a person may approve an item that they proposed, where no rule says otherwise.
    #[serde(default = "yes")]
    pub self_approval: bool,
    /// The share of decided items that a second person is asked about.
    #[serde(default)]
    pub second_opinion: f64,
}

fn yes() -> bool {
    true
}

impl Method {
    /// Its `auto_approve`, if that is in force.
    pub(crate) fn gate(&self) -> Option<&AutoApprove> {
        self.auto_approve.as_ref().filter(|_| self.autonomy == Autonomy::Approve)
    }

    pub(crate) fn has_binding_rules(&self) -> bool {
        self.rules.iter().any(Rule::binds)
    }

    pub(crate) fn falls_back(&self) -> bool {
        self.autonomy == Autonomy::Auto && self.fallback == Some(Fallback::Queue)
    }

    /// The line for the manifest that adds these proposers to `agents`. `None` if it names them all.
    pub(crate) fn agents_line<'a>(&'a self, proposers: impl IntoIterator<Item = &'a str>) -> Option<String> {
        let new: Vec<&str> = proposers.into_iter().filter(|name| !self.names_agent(name)).collect();
        let all: Vec<&str> = self.agents.iter().map(String::as_str).chain(new.iter().copied()).collect();
        (!new.is_empty()).then(|| format!("agents = {}", toml::Value::from(all)))
    }

    pub(crate) fn with_defaults(&self, input: &Json) -> Json {
        self.filled(input).into_owned()
    }

    fn filled<'a>(&self, input: &'a Json) -> Cow<'a, Json> {
        self.schema.as_ref().map_or(Cow::Borrowed(input), |schema| Cow::Owned(schema.with_defaults(input)))
    }

    /// Checks an input, from anyone, as the method would run with it.
    pub(crate) fn admit(&self, input: &Json) -> Result<()> {
        self.check(input, false)
    }

    /// With `is_partial`, fields may be left for a person to fill in.
    pub(crate) fn check(&self, input: &Json, is_partial: bool) -> Result<()> {
        limits::check_bytes("The input", input.bytes(), limits::PROPOSAL_BYTES)?;
        limits::check_depth("The input", input)?;
        if input.is_null() {
            return Err(Error::invalid(format!("{} cannot run with null. Give it an input.", self.id)));
        }
        let filled = self.filled(input);
        let problems = self.schema.as_ref().map(|schema| schema.problems_in(&filled, is_partial)).unwrap_or_default();
        if problems.is_empty() {
            return Ok(());
        }
        let listed = Schema::listed(&problems);
        Err(Error::invalid(format!("The input does not fit the schema of {}: {listed}. Correct it.", self.id))
            .with("problems", problems.iter().map(Schema::described).collect::<Json>()))
    }

    /// The subject that `input` is about. One that is `stated` must agree with the input.
    pub(crate) fn subject_of(&self, input: &Json, stated: Option<&Json>) -> Result<Option<Json>> {
        let filled = self.filled(input);
        let fields = self.subject.iter().filter_map(|key| Some((key.clone(), filled.get(key)?.clone())));
        let projected = Some(fields.collect::<Object>()).filter(|fields| !fields.is_empty()).map(Json::Object);
        agreed_subject(projected, stated)
    }

    /// The input's fields that a reviewer cannot edit.
    pub(crate) fn locked_fields(&self, subject: Option<&Json>) -> Vec<String> {
        let stated = subject.and_then(Json::as_object).into_iter().flat_map(|subject| subject.keys());
        self.subject.iter().chain(stated).cloned().collect()
    }

    /// The default grader: `None` if two inputs would do the same, else the fields in which they differ.
    pub(crate) fn difference(&self, proposed: &Json, actual: &Json) -> Option<Vec<String>> {
        let (proposed, actual) = (self.filled(proposed), self.filled(actual));
        (!proposed.same(&actual)).then(|| proposed.changed_keys(&actual))
    }

    pub(crate) fn verdict(&self, proposed: &Json, actual: &Json) -> Verdict {
        if self.difference(proposed, actual).is_none() { Verdict::Agree } else { Verdict::Disagree }
    }

    pub(crate) fn check_subject_kept(&self, subject: Option<&Json>, proposed: &Json, edited: &Json) -> Result<()> {
        let (proposed, edited) = (self.filled(proposed), self.filled(edited));
        let canonical = |input: &Json, key: &str| input.get(key).map(Json::canonical);
        match self.locked_fields(subject).iter().find(|key| canonical(&proposed, key) != canonical(&edited, key)) {
            Some(key) => Err(Error::invalid(format!(
                "'{key}' is the subject of this item and cannot be edited. Change it back, or dismiss the item."
            ))),
            None => Ok(()),
        }
    }

    pub(crate) fn has_active_jewel(&self) -> bool {
        self.jewel.is_some() && self.autonomy != Autonomy::Manual
    }

    /// Whether the actor may have the method run without a reviewer in between.
    pub(crate) fn trusts(&self, actor: &Actor) -> bool {
        actor.is_person() || self.names_agent(&actor.name)
    }

    /// Its own jewel needs no naming.
    pub(crate) fn names_agent(&self, name: &str) -> bool {
        self.agents.iter().any(|agent| agent == name) || name.strip_prefix(Actor::JEWEL) == Some(&self.id)
    }

    pub(crate) fn check_roles(&self, actor: &Actor) -> Result<()> {
        if self.roles.is_empty() || self.roles.iter().any(|role| actor.has_role(role)) {
            return Ok(());
        }
        Err(Error::forbidden(format!(
            "{} takes the role {}, which {} does not have. Leave it to someone who has it.",
            self.id,
            self.roles.join(" or "),
            actor.name
        )))
    }

    /// Whether a moment gets the method's level. The same `moment` always falls on the same side.
    pub(crate) fn samples(&self, moment: &str) -> bool {
        let [a, b, c, d, ..] = words::sha256(&format!("{}\n{moment}", self.id));
        f64::from(u32::from_be_bytes([a, b, c, d])) < self.sample_rate * 2f64.powi(32)
    }
}

/// The subject that an input projects to, which one that is `stated` has to equal.
pub fn agreed_subject(projected: Option<Json>, stated: Option<&Json>) -> Result<Option<Json>> {
    match (projected, stated.filter(|stated| !stated.is_null())) {
        (Some(projected), Some(stated)) if !projected.same(stated) => Err(Error::invalid(format!(
            "The subject {} is not the input's own, {}. Leave the subject out, or make the two agree.",
            words::excerpt(&stated.to_string()),
            words::excerpt(&projected.to_string()),
        ))),
        (projected, stated) => Ok(projected.or_else(|| stated.cloned())),
    }
}
