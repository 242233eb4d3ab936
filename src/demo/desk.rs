//! Invents tickets, and what the desk's people would do about each.

use indexmap::IndexMap;
use serde::Deserialize;

use crate::domain::answer::question::Question;
use crate::domain::config::manifest::Source;
use crate::domain::error::Result;
use crate::domain::ids::RowId;
use crate::domain::json::Json;

pub struct Desk {
    words: Words,
    topics: IndexMap<String, Topic>,
}

#[derive(Deserialize)]
struct Words {
    products: Vec<String>,
    months: Vec<String>,
    amounts: Vec<String>,
    topics: Vec<Wording>,
}

#[derive(Deserialize)]
struct Wording {
    name: String,
    edit: [String; 2],
    tickets: Vec<String>,
}

/// What the jewels know too.
#[derive(Deserialize)]
struct Topic {
    about: String,
    team: String,
    reply: String,
}

#[derive(Clone)]
pub struct Ticket {
    pub id: RowId,
    pub text: String,
    pub customer: String,
    pub product: String,
    pub amount: Json,
    pub topic: String,
    pub team: String,
    pub reply: String,
    pub repeats: Option<RowId>,
}

impl Desk {
    pub fn load() -> Result<Self> {
        Ok(Self {
            words: Source { file: "desk.toml", text: include_str!("../../assets/demo/desk.toml") }.parse()?,
            topics: include_str!("../../assets/demo/methods/topics.json").parse::<Json>()?.to()?,
        })
    }

    /// The one that `methods/desk.ts` asks.
    pub fn question(&self) -> Result<Question> {
        let options = self.topics.iter().map(|(name, topic)| (name.clone(), Some(topic.about.clone())));
        Question::choice("What is this ticket about?", options)
    }

    pub fn ticket(&self, id: RowId, random: &mut fastrand::Rng) -> Result<Ticket> {
        let Words { products, months, amounts, topics } = &self.words;
        let Wording { name, edit, tickets } = &topics[id.0 as usize * 3 % topics.len()];
        let mut pick = |from: &[String]| random.choice(from).cloned().unwrap_or_default();
        let (product, month, amount, text) = (pick(products), pick(months), pick(amounts), pick(tickets));
        let days = random.u8(3..13).to_string();
        let fill = |text: &str| {
            text.replace("{product}", &product)
                .replace("{month}", &month)
                .replace("{amount}", &amount)
                .replace("{days}", &days)
        };
        let topic = &self.topics[name];
        Ok(Ticket {
            id,
            text: fill(&text),
            customer: format!("C-{}", random.u16(100..400)),
            amount: amount.parse()?,
            topic: name.clone(),
            team: topic.team.clone(),
            reply: fill(&topic.reply).replace(&edit[0], &edit[1]),
            repeats: None,
            product,
        })
    }
}

impl Ticket {
    /// The same customer, writing again.
    pub fn repeated(&self, id: RowId) -> Self {
        let text = format!("I wrote about my {} and have heard nothing. {}", self.product, self.text);
        Self { id, text, repeats: self.repeats.or(Some(self.id)), ..self.clone() }
    }

    pub fn row(&self) -> Json {
        Json::object([
            ("text", self.text.as_str().into()),
            ("status", "new".into()),
            ("customer", self.customer.as_str().into()),
            ("product", self.product.as_str().into()),
            ("amount", self.amount.clone()),
        ])
    }

    pub fn is_large(&self) -> bool {
        self.amount.as_f64() >= Some(100.0)
    }

    pub fn is_urgent(&self) -> bool {
        self.is_large() || ["burning", "locked out", "cannot log in"].iter().any(|words| self.text.contains(words))
    }
}
