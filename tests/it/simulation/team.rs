//! Four reviewers approve, edit, undo and dismiss under a two-person rule, while their scopes change.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use loupe::admin::{ListActivity, ListEvents, SetActor};
use loupe::ledger::{ListPairs, MethodOverview};
use loupe::queue::{Approve, ClaimNext, Dismiss, ListItems, NewProposal, ShowItem, Submit, UndoResolution};
use loupe::team::{ListAudit, ListOpinions, ReportTeam};
use loupe::types::{ActorKind, ItemId, Status};
use loupe::{Operation, Session};

use crate::support::team::TWO_ABOVE_500;
use crate::support::{Desk, json};

const PEOPLE: [&str; 4] = ["ann", "bo", "cy", "di"];
const METHODS: [&str; 2] = ["pay_east", "pay_west"];

struct Waiting {
    method: &'static str,
    proposer: &'static str,
    proposed: u32,
    amount: u32,
    approvers: BTreeSet<&'static str>,
}

impl Waiting {
    fn needs(&self) -> usize {
        if self.proposed.max(self.amount) > 500 { 2 } else { 1 }
    }
}

fn reply<O: Operation>(session: &Session, operation: O) -> String {
    session.run(operation).map_or_else(|error| error.message, |reply| serde_json::to_string(&reply).unwrap())
}

pub fn simulate(seed: u64, fault: &str) {
    let method = |id: &str| format!("[[methods]]\nid = '{id}'\nsecond_opinion = 0.5\n{TWO_ABOVE_500}");
    let (desk, mut random) = (Desk::new(&METHODS.map(method).concat()), Rng::with_seed(seed));
    PEOPLE.iter().for_each(|name| drop(desk.actor(name, ActorKind::Person, &["reviewer"])));
    desk.database().execute_batch(fault).unwrap();
    let (mut waiting, mut hidden) = (BTreeMap::<ItemId, Waiting>::new(), BTreeMap::<&str, &str>::new());
    for _ in 0..250 {
        let (name, method) = (PEOPLE[random.usize(..4)], METHODS[random.usize(..2)]);
        let (session, amount) = (desk.declared(name), [100, 400, 600, 900][random.usize(..4)]);
        let input = |method: &str| json(&format!(r#"{{"amount":{amount},"of":"{method}"}}"#));
        let chosen = random.choice(waiting.keys().copied().collect::<Vec<_>>());
        match (random.usize(..100), chosen) {
            (0..18, _) | (_, None) => {
                let proposal = NewProposal { input: input(method), ..Default::default() };
                let done = session.run(Submit { method: method.into(), proposal });
                assert!(done.is_ok() == (hidden.get(name) != Some(&method)), "a submission ignored the scope");
                let item = Waiting { method, proposer: name, proposed: amount, amount, approvers: BTreeSet::new() };
                waiting.extend(done.ok().and_then(|done| done.queue_item_id).map(|id| (id, item)));
            }
            (18..24, _) => {
                let lost = random.bool().then_some(method);
                let kept = METHODS.iter().filter(|it| lost.is_some_and(|lost| lost != **it));
                let methods = Some(kept.map(|it| it.to_string()).collect());
                desk.run(SetActor { name: name.into(), methods, ..Default::default() });
                hidden.remove(name);
                hidden.extend(lost.map(|lost| (name, lost)));
                for (id, item) in waiting.iter_mut().filter(|(_, item)| Some(item.method) == lost) {
                    if item.approvers.remove(name) && item.approvers.is_empty() {
                        item.amount = item.proposed;
                    }
                    assert!(desk.item(*id).approvals.iter().all(|it| it.by != name), "an approval outlasted the scope");
                }
            }
            (24..30, Some(id)) => {
                let item = waiting.get_mut(&id).unwrap();
                assert_eq!(session.run(UndoResolution { id }).is_ok(), item.approvers.remove(name));
                item.amount = if item.approvers.is_empty() { item.proposed } else { item.amount };
            }
            (30..34, Some(id)) if session.run(Dismiss { id, ..Default::default() }).is_ok() => {
                drop(waiting.remove(&id))
            }
            (step, Some(id)) => {
                let (item, is_edit) = (waiting.get_mut(&id).unwrap(), step > 75);
                let approve = Approve { id, input: is_edit.then(|| input(item.method)), ..Default::default() };
                if let Ok(after) = session.run(approve) {
                    assert!(hidden.get(name) != Some(&item.method), "an approval ignored the scope");
                    if is_edit && amount != item.amount {
                        (item.amount, item.approvers) = (amount, BTreeSet::new());
                    }
                    item.approvers.insert(name);
                    let counted = item.approvers.iter().filter(|it| item.needs() == 1 || **it != item.proposer).count();
                    assert!(after.status == Status::Pending || counted >= item.needs(), "it ran on too few approvals");
                    assert!(
                        after.status != Status::Pending || counted < item.needs(),
                        "it waits with enough approvals"
                    );
                    if let Some(ran) = after.final_input {
                        assert_eq!(ran.get("amount").unwrap().text(), item.amount.to_string());
                        waiting.remove(&id);
                    }
                }
            }
        }
        let Some(secret) = hidden.get(name) else { continue };
        for text in [
            reply(&session, ListItems::default()),
            reply(&session, ListItems { resolved: true, ..Default::default() }),
            reply(&session, ShowItem { id: chosen.unwrap_or_default() }),
            reply(&session, ClaimNext::default()),
            reply(&session, ListPairs::default()),
            reply(&session, MethodOverview::default()),
            reply(&session, ListEvents::default()),
            reply(&session, ListActivity::default()),
            reply(&session, ListOpinions::default()),
            reply(&session, ListAudit::default()),
            reply(&session, ReportTeam::default()),
        ] {
            assert!(!text.contains(secret), "a reply to {name} left the scope: {text}");
        }
    }
}
