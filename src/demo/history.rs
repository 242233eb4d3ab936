//! Plays a month at the desk: tickets arrive, the jewels propose, and two reviewers decide.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::desk::{Desk, Ticket};
use super::orders::{self, ORDERS, PACE};
use crate::domain::actor::{ActorKind, REVIEWER};
use crate::domain::config::settings::Use;
use crate::domain::error::Result;
use crate::domain::ids::RowId;
use crate::domain::json::Json;
use crate::domain::tables::table::{Kind, NewField};
use crate::domain::time::{ManualClock, Span, Timestamp};
use crate::engine::admin::{AddActor, SetSetting};
use crate::engine::columns::{AddColumn, CellChoice, FillColumn, ReviewCell};
use crate::engine::guardrail::AddTask;
use crate::engine::queue::{Approve, Call, Dismiss, ListItems};
use crate::engine::tables::{AddField, CreateTable, InsertRows};
use crate::engine::{Engine, Identity, Options, Session};

const DAYS: u64 = 29;
const TICKETS_A_DAY: usize = 4;
/// Today's tickets: those that have been routed and wait for a reply, and those that are new.
const TODAY: [usize; 2] = [6, 4];
const TABLE: &str = "tickets";
const COLUMN: &str = "topic";

struct Play {
    engine: Engine,
    clock: Arc<ManualClock>,
    random: fastrand::Rng,
    desk: Desk,
    admin: Session,
    helper: Session,
    reviewers: [Session; 2],
    tickets: Vec<Ticket>,
}

/// The history ends at `now`.
pub fn play(root: &Path, now: Timestamp) -> Result<()> {
    let clock = Arc::new(ManualClock::at(now - Span::days(DAYS + 1).0));
    let engine = Engine::open_with(root, Options::default().clock(clock.clone()).seeding().seed(4))?;
    let admin = engine.session(Identity::Owner("made-up-admin".into()));
    let declare = |name: &str, kind: ActorKind| {
        let roles = if kind == ActorKind::Person { vec![REVIEWER.into()] } else { Vec::new() };
        admin
            .run(AddActor { name: name.into(), kind, roles, access: None })
            .map(|_| engine.session(Identity::Declared(name.into())))
    };
    let helper = declare("helper", ActorKind::Agent)?;
    let reviewers = [declare("made-up-1", ActorKind::Person)?, declare("made-up-2", ActorKind::Person)?];
    let (random, desk) = (fastrand::Rng::with_seed(4), Desk::load()?);
    let mut play = Play { engine, clock, random, desk, admin, helper, reviewers, tickets: Vec::new() };
    play.set_up()?;
    for day in 0..DAYS {
        play.clock.set(now - Span::days(DAYS - day).0);
        let tickets = play.arrive(TICKETS_A_DAY, day % 4 == 3)?;
        play.take_in(&tickets)?;
        tickets.iter().filter(|ticket| ticket.repeats.is_none()).try_for_each(|ticket| play.close(ticket))?;
        play.engine.wait_for_jewels(None);
    }
    play.clock.set(now - Duration::from_secs(3 * 3_600));
    let routed = play.arrive(TODAY[0], false)?;
    play.take_in(&routed)?;
    play.clock.set(now - Duration::from_secs(600));
    play.arrive(TODAY[1], true)?;
    play.set_a_task()?;
    for order in 0..ORDERS {
        play.clock.set(now - Span::days(1).0 - PACE * (ORDERS - order) as u32);
        orders::handle(order, &play.helper.clone(), &play.reviewer(), &mut play.random)?;
        play.engine.wait_for_jewels(None);
    }
    Ok(())
}

impl Play {
    fn set_a_task(&self) -> Result<()> {
        self.admin.run(SetSetting::new(Use::Guardrail, "on"))?;
        self.admin.run(AddTask {
            agent: "helper".into(),
            title: "Remove the duplicate tickets about cancelling".into(),
            description: Some("Some customers wrote twice. Keep the first ticket of each.".into()),
        })?;
        Ok(())
    }

    fn set_up(&self) -> Result<()> {
        let field = |name: &str, kind: Kind| NewField { name: name.into(), kind, ..NewField::default() };
        let text = |name: &str| field(name, Kind::Text);
        [Use::AiColumns, Use::Agents]
            .into_iter()
            .try_for_each(|it| self.admin.run(SetSetting::new(it, "on")).map(drop))?;
        self.admin.run(CreateTable { name: TABLE.into(), fields: vec![text("text")] })?;
        let (table, source_fields, question) = (TABLE.into(), vec!["text".into()], self.desk.question()?);
        self.admin.run(AddColumn {
            table,
            field: COLUMN.into(),
            source_fields,
            question,
            advisory: false,
            max_error: None,
        })?;
        let texts = ["status", "team", "priority", "customer", "product"].map(text);
        for field in texts.into_iter().chain([field("amount", Kind::Number), field("repeats", Kind::Number)]) {
            self.admin.run(AddField { table: TABLE.into(), field })?;
        }
        let fields = vec![field("ticket", Kind::Number), text("topic"), text("product"), text("body")];
        self.admin.run(CreateTable { name: "replies".into(), fields }).map(drop)
    }

    /// With `has_repeat`, the last is from a customer who has written before.
    fn arrive(&mut self, count: usize, has_repeat: bool) -> Result<Vec<Ticket>> {
        let first = self.tickets.len();
        for i in first..first + count {
            let id = RowId(i as i64 + 1);
            let earlier = self.tickets.get(first.saturating_sub(2)).filter(|_| has_repeat && i + 1 == first + count);
            let ticket = earlier.map_or_else(|| self.desk.ticket(id, &mut self.random), |it| Ok(it.repeated(id)))?;
            self.tickets.push(ticket);
        }
        self.helper
            .run(InsertRows { table: TABLE.into(), values: self.tickets[first..].iter().map(Ticket::row).collect() })?;
        self.admin.run(FillColumn { table: TABLE.into(), field: COLUMN.into() })?;
        self.engine.wait_for_jewels(None);
        Ok(self.tickets[first..].to_vec())
    }

    /// The reviewers check most of the topics, and then route or merge each ticket.
    fn take_in(&mut self, tickets: &[Ticket]) -> Result<()> {
        for ticket in tickets {
            if self.random.f64() < 0.7 {
                let (row_id, choice) = (ticket.id, CellChoice::Change(ticket.topic.as_str().into()));
                self.reviewer().run(ReviewCell {
                    table: TABLE.into(),
                    field: COLUMN.into(),
                    row_id,
                    choice,
                    seen: None,
                })?;
            }
        }
        for ticket in tickets {
            match ticket.repeats {
                Some(first) => self.act("merge-ticket", ticket, [("into", first.into())]),
                None => self.act("route-ticket", ticket, [("team", ticket.team.as_str().into())]),
            }?;
            self.engine.wait_for_jewels(None);
        }
        Ok(())
    }

    /// People mostly keep to the desk's rules, and now and then see a reason not to.
    fn close(&mut self, ticket: &Ticket) -> Result<()> {
        let mut unless_rarely = |usual: bool| usual != (self.random.f64() < 0.06);
        let (is_high, pays, is_plain) =
            (unless_rarely(ticket.is_urgent()), unless_rarely(!ticket.is_large()), unless_rarely(true));
        self.act("set-priority", ticket, [("priority", if is_high { "high" } else { "normal" }.into())])?;
        if ticket.team == "payments" {
            self.act("refund", ticket, [("pay", pays.into())])?;
        }
        let body =
            if is_plain { ticket.reply.clone() } else { format!("{} Thank you for your patience.", ticket.reply) };
        self.act("send-reply", ticket, [("body", body.into())])
    }

    fn reviewer(&mut self) -> Session {
        self.reviewers[self.random.usize(..2)].clone()
    }

    /// Approves what waits, with the edit that it needs, or else calls the method.
    fn act<const N: usize>(&mut self, method: &str, ticket: &Ticket, decision: [(&str, Json); N]) -> Result<()> {
        self.clock.advance(Duration::from_secs(self.random.u64(60..900)));
        let (reviewer, subject) = (self.reviewer(), Json::object([("ticket", ticket.id.into())]));
        let input = Json::object([("ticket", ticket.id.into())].into_iter().chain(decision));
        let waiting = reviewer.run(ListItems { method: Some(method.into()), ..ListItems::default() })?.items;
        match waiting.into_iter().find(|item| item.subject.as_ref() == Some(&subject)) {
            None => reviewer.run(Call { method: method.into(), input, subject: None }).map(drop),
            Some(item) if method == "send-reply" && self.random.f64() < 0.03 => reviewer
                .run(Dismiss { id: item.id, reason: Some("Settled on the phone.".into()), ..Dismiss::default() })
                .map(drop),
            Some(item) => reviewer.run(Approve { id: item.id, input: Some(input), ..Approve::default() }).map(drop),
        }
    }
}
