//! Invents tickets, and the drafts that a model might write for them.

use serde::Deserialize;

use crate::domain::error::Result;
use crate::domain::json::Json;
use crate::domain::manifest::Source;
use crate::domain::question::Question;
use crate::engine::queue::NewProposal;

#[derive(Deserialize)]
pub struct Desk {
    things: Vec<String>,
    months: Vec<String>,
    amounts: Vec<String>,
    teams: Vec<Team>,
}

#[derive(Deserialize)]
struct Team {
    name: String,
    about: String,
    reply: String,
    /// What reviewers tend to change in the reply, and to what.
    edit: [String; 2],
    why: String,
    tickets: Vec<String>,
}

pub struct Ticket {
    pub number: u64,
    pub text: String,
    pub team: String,
    pub drafts: Vec<Draft>,
}

pub struct Draft {
    pub method: &'static str,
    pub proposal: NewProposal,
    /// What a reviewer who disagrees would send.
    pub corrected: Json,
}

impl Desk {
    pub fn load() -> Result<Self> {
        Source { file: "desk.toml", text: include_str!("../../assets/demo/desk.toml") }.parse()
    }

    pub fn question(&self) -> Result<Question> {
        Question::choice(
            "Which team should take this ticket?",
            self.teams.iter().map(|team| (team.name.clone(), Some(team.about.clone()))),
        )
    }

    pub fn ticket(&self, number: u64, random: &mut fastrand::Rng) -> Result<Ticket> {
        let team = &self.teams[number as usize * 3 % self.teams.len()];
        let mut pick = |from: &[String]| random.choice(from).cloned().unwrap_or_default();
        let (thing, month, amount, text) =
            (pick(&self.things), pick(&self.months), pick(&self.amounts), pick(&team.tickets));
        let days = random.u8(3..13).to_string();
        let fill = |text: &str| {
            text.replace("{thing}", &thing)
                .replace("{month}", &month)
                .replace("{amount}", &amount)
                .replace("{days}", &days)
        };
        let (text, body) = (fill(&text), fill(&team.reply));
        let draft = |method, input: Json, key: &str, correction: Json| {
            let mut corrected = input.clone();
            corrected.put(&crate::domain::json::Path::default().key(key).0, Some(correction));
            let context = Some(Json::object([("customer", text.as_str().into())]));
            Draft {
                method,
                proposal: NewProposal { input, reasoning: Some(fill(&team.why)), context, ..NewProposal::default() },
                corrected,
            }
        };
        let ticket = || ("ticket", Json::from(number));
        let reply = Json::object([ticket(), ("body", body.as_str().into()), ("then", "close".into())]);
        let mut drafts = vec![draft("send-reply", reply, "body", body.replace(&team.edit[0], &team.edit[1]).into())];
        if team.name == "billing" {
            let refund = Json::object([
                ticket(),
                ("amount", amount.parse()?),
                ("to", "store credit".into()),
                ("notify", true.into()),
            ]);
            drafts.push(draft("refund", refund, "to", "original card".into()));
        }
        drafts.push(draft(
            "set-priority",
            Json::object([ticket(), ("priority", "normal".into())]),
            "priority",
            "high".into(),
        ));
        Ok(Ticket { number, text, team: team.name.clone(), drafts })
    }
}
