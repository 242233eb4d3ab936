//! The check. Counting the rows, using up an allowance and acting are one transaction.
//!
//! A hold is stored before the judge is asked, so that neither a crash nor ten calls at once buy a second try.

use std::time::Duration;

use super::judge::{self, Finding};
use super::tasks;
use crate::domain::error::{Error, Result};
use crate::domain::guardrail::card::{Card, CardKind, CardStatus, DAY, Hold};
use crate::domain::guardrail::risk::{self, Affected, Risk};
use crate::domain::ids::{CardId, RowId, TableId};
use crate::domain::log::{RETENTION, Topic};
use crate::engine::{Context, Cover};
use crate::store::Db;

const HOUR: Duration = Duration::from_secs(3_600);

enum Ruling {
    /// With the card whose allowance it uses, if it needs one.
    Run(Option<CardId>),
    Stop(Error),
    Ask(Box<Card>),
}

/// One call, in one transaction.
struct Check<'a> {
    cx: &'a Context<'a>,
    db: &'a Db<'a>,
    risk: &'a Risk,
    is_on: bool,
}

impl Context<'_> {
    /// Commits `act`, unless the guardrail holds it. `assess` says what the call would do, if that is covered.
    pub(in crate::engine) fn guarded<T>(
        &self,
        topic: Topic,
        assess: impl Fn(&Db) -> Result<Option<Risk>>,
        act: impl Fn(&Db) -> Result<T>,
    ) -> Result<T> {
        self.screened(topic, assess, act).map(|(value, _)| value)
    }

    /// Also returns the card that allowed it, if one did.
    pub(super) fn screened<T>(
        &self,
        topic: Topic,
        assess: impl Fn(&Db) -> Result<Option<Risk>>,
        act: impl Fn(&Db) -> Result<T>,
    ) -> Result<(T, Option<CardId>)> {
        let mut finding = None;
        loop {
            let step = self.core.write(topic, |db| {
                // A method's own writes are its author's.
                let is_on = db.settings()?.guardrail && !self.is_in_method;
                let is_covered = !self.actor.is_person() && (is_on || self.about.cover == Cover::Always);
                let risk = if is_covered { assess(db)? } else { None };
                let is_screened = |risk: &Risk| is_on || risk.kind != CardKind::Change || risk.takes_a_person.is_some();
                let ruling = match risk.filter(is_screened) {
                    Some(risk) => {
                        Check { cx: self, db, risk: &risk, is_on }.rule(finding.take(), &|db| act(db).map(drop))?
                    }
                    None => Ruling::Run(None),
                };
                Ok(match ruling {
                    Ruling::Run(card) => Ok((self.audited(db, &act)?, card)),
                    Ruling::Stop(error) => Err(Err(error)),
                    Ruling::Ask(card) => Err(Ok(card)),
                })
            })?;
            match step {
                Ok(done) => return Ok(done),
                Err(card) => finding = Some(judge::ask(self, &*card?)),
            }
        }
    }

    /// Every write to rows says so here, since an allowance does not cover rows that its agent has written since.
    pub(in crate::engine) fn wrote(
        &self,
        db: &Db,
        table: TableId,
        rows: std::ops::RangeInclusive<RowId>,
    ) -> Result<()> {
        if self.actor.is_person() || rows.is_empty() {
            Ok(())
        } else {
            db.note_on_cards(&self.actor.name, table, rows, self.now())
        }
    }
}

impl Check<'_> {
    fn rule(&self, finding: Option<Finding>, act: &dyn Fn(&Db) -> Result<()>) -> Result<Ruling> {
        let Self { cx, db, risk, .. } = *self;
        let (agent, now) = (&cx.actor.name, cx.now());
        super::expire(cx.core, db)?;
        let latest = db.latest_hold(&risk.binding(agent), now - RETENTION.0)?.map(|hold| hold.card);
        self.check_confirmation(latest.as_ref())?;
        let earlier = latest.filter(|card| !card.is_spent(now));
        let alike = db.holds_with_effect(&risk.effect(agent), now - RETENTION.0)?.into_iter().map(|hold| hold.card);
        let alike = alike.into_iter().find(|card| !card.is_spent(now));
        if earlier.is_none() && alike.is_none() && risk.is_small && !self.is_past_hourly_rows()? {
            return self.run_small();
        }
        let task = tasks::named(cx, db, self.is_on && risk.kind != CardKind::Outside)?;
        let why = match earlier.clone() {
            Some(card) if card.status == CardStatus::Pending => return Ok(Ruling::Stop(card.held())),
            Some(card) if card.status == CardStatus::Denied && now < card.expires_at => {
                return Ok(Ruling::Stop(card.refusal()));
            }
            Some(card) if card.status == CardStatus::Checking => return self.conclude(card, finding),
            Some(mut card) if card.allows(now) => match risk::outgrown(&card, risk, &db.written_since(card.id)?) {
                Some(how) => Some(format!("Card {} allowed this, but does not cover it any more. {how}", card.id)),
                None => {
                    card.uses += 1;
                    card.status = if card.repeats { CardStatus::Allowed } else { CardStatus::Used };
                    return db.save_card(&card).map(|()| Ruling::Run(Some(card.id)));
                }
            },
            Some(card) => Some(held_before(&card)),
            None => alike.as_ref().map(held_before).or_else(|| self.without_judge(task.is_some())),
        };
        // A call that would fail anyway, or that the agent has no right to, raises no card.
        db.rehearse(act)?;
        let mut hold = risk.hold(agent, task, now);
        let Some(why) = why else { return db.add_hold(&mut hold).map(|()| Ruling::Ask(Box::new(hold.card))) };
        self.raise(hold, why, earlier)
    }

    fn raise(&self, mut hold: Hold, why: String, earlier: Option<Card>) -> Result<Ruling> {
        (hold.card.status, hold.card.why) = (CardStatus::Pending, why);
        self.db.add_hold(&mut hold)?;
        if let Some(earlier) = earlier {
            let status = if earlier.allows(self.cx.now()) { CardStatus::Replaced } else { earlier.status };
            self.db.save_card(&Card { status, replaced_by: Some(hold.card.id), ..earlier })?;
        }
        self.stop_at(&hold.card)
    }

    fn stop_at(&self, card: &Card) -> Result<Ruling> {
        let line = format!("was held on card {}: {}", card.id, card.title);
        self.db.add_activity(self.cx.now(), &card.agent, "cards.hold", &line)?;
        Ok(Ruling::Stop(card.held()))
    }

    /// Settles a hold that the judge was asked about, by this call or by another.
    fn conclude(&self, mut card: Card, finding: Option<Finding>) -> Result<Ruling> {
        let objection = match finding.filter(|finding| finding.card == card.id) {
            Some(Finding { answers, objection, .. }) => {
                card.answers = answers;
                objection.or(risk::outgrown(&card, self.risk, &self.db.written_since(card.id)?))
            }
            None => Some("The same call was made again before the judge had answered.".into()),
        };
        let Some(why) = objection else {
            self.db.save_card(&Card { status: CardStatus::Passed, ..card })?;
            return if self.risk.is_small { self.run_small() } else { Ok(Ruling::Run(None)) };
        };
        let card = Card {
            status: CardStatus::Pending,
            why,
            rows: self.risk.count(),
            expires_at: self.cx.now() + DAY.0,
            ..card
        };
        self.db.save_card(&card)?;
        self.stop_at(&card)
    }

    /// Why the judge is not asked, if it is not.
    fn without_judge(&self, has_task: bool) -> Option<String> {
        let why = match &self.cx.manifest.judge {
            _ if self.risk.takes_a_person.is_some() => return self.risk.takes_a_person.clone(),
            _ if !self.is_on => "The guardrail switch is off, so the judge is not asked.",
            _ if !has_task => "It names no task that the judge could check it against.",
            None => "No judge is set that could check it.",
            Some(judge) if judge.can_screen_actions() => return None,
            Some(_) => "The built-in judge only sorts text, so a person checks each action.",
        };
        Some(why.into())
    }

    /// An id that is given has to lead to the latest hold on this very call.
    fn check_confirmation(&self, latest: Option<&Card>) -> Result<()> {
        let Some(id) = self.cx.mandate.confirmation_id else { return Ok(()) };
        let mut named = self.db.hold(id)?;
        while let Some(next) = named.as_ref().and_then(|hold| hold.card.replaced_by) {
            named = self.db.hold(next)?;
        }
        let problem = match named.filter(|hold| hold.binding == self.risk.binding(&self.cx.actor.name)) {
            Some(hold) if hold.card.is_spent(self.cx.now()) => "has been used",
            Some(hold) if latest.is_some_and(|latest| latest.id == hold.card.id) => return Ok(()),
            _ => "is not for this agent's call to this target",
        };
        Err(Error::invalid(format!("The confirmationId {id} {problem}. Make the call without it, to have it checked.")))
    }

    fn is_past_hourly_rows(&self) -> Result<bool> {
        let Self { cx, db, risk, .. } = self;
        let changed = risk.table.map(|table| db.small_writes(&cx.actor.name, table, cx.now() - HOUR)).transpose()?;
        Ok(changed.unwrap_or(0) >= cx.manifest.guardrail.hourly_rows)
    }

    fn run_small(&self) -> Result<Ruling> {
        let Self { cx, db, risk, .. } = self;
        if let (Some(table), Affected::Rows(ids, _)) = (risk.table, &risk.rows) {
            db.add_small_writes(&cx.actor.name, table, ids, cx.now() - HOUR..=cx.now())?;
        }
        Ok(Ruling::Run(None))
    }
}

fn held_before(card: &Card) -> String {
    let became = match card.status {
        CardStatus::Denied => "was refused",
        CardStatus::Allowed => "was allowed and not used",
        CardStatus::Closed => "was closed",
        CardStatus::Expired => "nobody answered",
        _ => "still waits",
    };
    format!("The same action was held on card {}, which {became}. Only a person releases it now.", card.id)
}
