//! What several people have done with one item: their approvals, and the revisions that they asked for.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::{Actor, ActorKind};
use crate::domain::ids::ItemId;
use crate::domain::json::Json;
use crate::domain::time::Timestamp;

/// How often a jewel is asked again for the same work.
pub const JEWEL_ROUNDS: u32 = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Teamwork {
    /// Only for an item that takes several approvals, or once did.
    pub votes: Vec<Vote>,
    pub changes_requested: bool,
    pub revises: Option<ItemId>,
    /// How many revisions there have been, this one included.
    pub round: u32,
    pub revised_by: Option<ItemId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vote {
    pub by: String,
    /// Those that they had then.
    roles: Vec<String>,
    at: Timestamp,
    /// What they approved, if that was not what was proposed.
    pub edit: Option<Json>,
    is_voided: bool,
}

impl Vote {
    pub fn giver(&self) -> Actor {
        Actor { name: self.by.clone(), kind: ActorKind::Person, roles: self.roles.clone(), ..Actor::cli() }
    }
}

impl Teamwork {
    pub fn standing(&self) -> impl Iterator<Item = &Vote> {
        self.votes.iter().filter(|vote| !vote.is_voided)
    }

    pub fn add(&mut self, by: &Actor, edit: Option<Json>, at: Timestamp) {
        self.remove(&by.name);
        self.votes.push(Vote { by: by.name.clone(), roles: by.roles.clone(), at, edit, is_voided: false });
    }

    pub fn remove(&mut self, reviewer: &str) {
        self.votes.retain(|vote| vote.is_voided || vote.by != reviewer);
    }

    /// They stay on the record.
    pub fn void(&mut self, is_meant: impl Fn(&Vote) -> bool) {
        self.votes.iter_mut().filter(|vote| is_meant(vote)).for_each(|vote| vote.is_voided = true);
    }

    pub fn approvals(&self, are_voided: bool) -> Vec<Approval> {
        let votes = self.votes.iter().filter(|vote| vote.is_voided == are_voided);
        votes.map(|vote| Approval { by: vote.by.clone(), at: vote.at, edited: vote.edit.clone() }).collect()
    }
}

/// One person's approval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Approval {
    /// The reviewer's name.
    pub by: String,
    /// When they gave it.
    pub at: Timestamp,
    /// The input that they approved, if that was not the proposed one.
    pub edited: Option<Json>,
}

/// The item that a revision answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Revises {
    /// Its id.
    pub id: ItemId,
    /// What it proposed.
    pub proposed: Json,
    /// What the reviewer asked for.
    pub comment: Option<String>,
    /// That reviewer's name.
    pub by: Option<String>,
    /// 1 for the first revision.
    pub round: u32,
}
