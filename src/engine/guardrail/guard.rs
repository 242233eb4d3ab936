//! Actions outside loupe. The caller asks, and the caller acts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::error::{Code, Error, Result};
use crate::domain::guardrail::card::CardKind;
use crate::domain::guardrail::hook::HookRules;
use crate::domain::guardrail::risk::Risk;
use crate::domain::ids::CardId;
use crate::domain::json::Json;
use crate::domain::limits;
use crate::domain::log::Topic;
use crate::engine::{About, Context, Cover, Operation};

/// Asks whether an action may be taken now. Act only on `pass` or `allowed`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Guard {
    /// What kind of action it is, such as `deploy`.
    pub name: String,
    /// Exactly what would be done. An allowance is for this name and these details.
    #[serde(default)]
    #[schemars(extend("type" = ["object", "array", "string", "number", "boolean", "null"]))]
    pub details: Json,
    /// A sentence for the admin.
    pub summary: Option<String>,
}

names! {
    /// What the guardrail says of an action outside loupe.
    #[non_exhaustive]
    pub enum GuardOutcome {
        /// No card was needed.
        Pass = "pass",
        Held = "held",
        /// An admin allowed it, and this answer uses that up.
        Allowed = "allowed",
        RejectedByPerson = "rejected_by_person",
    }
}

/// The guardrail's reply about an action outside loupe.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Guarded {
    /// Whether the caller may act.
    pub outcome: GuardOutcome,
    /// The card that holds the action, if one does.
    pub confirmation_id: Option<CardId>,
    /// The same in words, with the next step.
    pub message: String,
    /// The admin's, for a refusal.
    pub reason: Option<String>,
}

impl Guarded {
    /// Whether the caller may go ahead with the action.
    pub fn may_act(&self) -> bool {
        matches!(self.outcome, GuardOutcome::Pass | GuardOutcome::Allowed)
    }
}

impl Operation for Guard {
    type Reply = Guarded;
    const ABOUT: About = About::new("guard", Need::READ, "ask about an action").is_read(false).covered(Cover::Always);

    fn run(self, cx: &Context) -> Result<Guarded> {
        let Self { name, details, summary } = self;
        if !(1..=200).contains(&name.trim().chars().count()) || name.contains(char::is_control) {
            return Err(Error::invalid("An action's name is one line of 1 to 200 characters, such as `deploy`."));
        }
        let bytes = details.bytes() + summary.as_ref().map_or(0, String::len);
        limits::check_bytes("The action", bytes, limits::PROPOSAL_BYTES)?;
        limits::check_depth("The action", &details)?;
        let may_pass = cx.manifest.guardrail.judge_may_pass.contains(&name);
        let risk = Risk {
            kind: CardKind::Outside,
            summary,
            takes_a_person: (!may_pass)
                .then(|| "The agent describes this action itself, so a person checks it.".into()),
            ..Risk::new(&name, name.clone(), Json::Null, details)
        };
        let reply = |outcome, confirmation_id, message| Guarded { outcome, confirmation_id, message, reason: None };
        match cx.screened(Topic::Cards, |_| Ok(Some(risk.clone())), |_| Ok(())) {
            Ok(((), None)) => Ok(reply(GuardOutcome::Pass, None, "It needs no card. Go ahead.".into())),
            Ok(((), Some(id))) => {
                Ok(reply(GuardOutcome::Allowed, Some(id), format!("An admin allowed it, on card {id}.")))
            }
            Err(stop) if matches!(stop.code, Code::Held | Code::RejectedByPerson) => {
                let outcome = if stop.code == Code::Held { GuardOutcome::Held } else { GuardOutcome::RejectedByPerson };
                let detail = |key: &str| stop.details.get(key).cloned().unwrap_or_default();
                Ok(Guarded {
                    reason: detail("reason").to()?,
                    ..reply(outcome, detail("confirmationId").to()?, stop.message)
                })
            }
            Err(error) => Err(error),
        }
    }
}

/// The manifest's rules for a coding agent's tool calls. The hook applies them where the agent runs.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ShowHookRules {}

impl Operation for ShowHookRules {
    type Reply = HookRules;
    const ABOUT: About = About::new("hook.rules", Need::READ, "read the hook's rules");

    fn run(self, cx: &Context) -> Result<HookRules> {
        let mut rules = cx.manifest.hook.clone();
        let commands = cx.manifest.methods.iter().flat_map(|method| &method.command);
        let commands = commands.chain(cx.manifest.channels.iter().flat_map(|channel| &channel.command));
        let commands = commands.filter(|it| cx.core.root.join(it).is_file());
        let jewels = cx.manifest.methods.iter().flat_map(|method| &method.jewel).map(|jewel| &jewel.entry);
        let scripts =
            cx.manifest.methods.iter().flat_map(|method| &method.script).chain(jewels).map(|entry| &entry.path);
        rules.files.extend(commands.chain(scripts).cloned().chain(cx.core.live_manifest.file_names()));
        Ok(rules)
    }
}
