//! A workspace whose large refunds take two approvers.

use loupe::queue::Approve;
use loupe::types::{ActorKind, Item, ItemId};
use loupe::{Identity, Session};

use super::{Desk, NGRAMS, json};

/// Appends its input to `paid.jsonl`.
pub const REFUND: &str = r#"
[[methods]]
id = "refund"
subject = ["order"]
command = ["sh", "-c", "cat >>paid.jsonl; echo >>paid.jsonl"]
"#;

pub const TWO_ABOVE_500: &str = r#"
[[methods.rules]]
when = { field = "amount", op = "gt", value = 500 }
approvals = 2
"#;

/// `more` follows the method's keys. Ann and Bo are in finance, and Cy is not.
pub fn team(more: &str) -> (Desk, [Session; 3]) {
    let desk = Desk::new(&format!("{NGRAMS}{REFUND}{more}"));
    let people = [("ann", &["reviewer", "finance"][..]), ("bo", &["reviewer", "finance"]), ("cy", &["reviewer"])];
    let people = people.map(|(name, roles)| desk.actor(name, ActorKind::Person, roles));
    (desk, people)
}

pub fn approve(by: &Session, id: ItemId, edit: Option<&str>) -> loupe::Result<Item> {
    by.run(Approve { id, input: edit.map(json), ..Default::default() })
}

impl Desk {
    pub fn paid(&self) -> Vec<String> {
        self.read("paid.jsonl").lines().filter(|line| !line.is_empty()).map(Into::into).collect()
    }

    pub fn declared(&self, name: &str) -> Session {
        self.engine.session(Identity::Declared(name.into()))
    }

    /// What a command that succeeds prints.
    #[track_caller]
    pub fn says(&self, line: &str) -> String {
        let ran = self.cli(line);
        assert_eq!(ran.status, 0, "{line}: {}{}", ran.stdout, ran.stderr);
        ran.stdout
    }
}
