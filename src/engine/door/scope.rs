//! Keeps a narrow actor to its scope. What is outside it gets the same answer as what does not exist.

use super::Context;
use super::resource::Resource;
use crate::domain::actor::Actor;
use crate::domain::app::App;
use crate::domain::error::{Code, Error, Result};
use crate::domain::guardrail::card::Hold;
use crate::domain::ids::FieldId;
use crate::domain::team::opinion::On;
use crate::domain::text::words;
use crate::store::Db;

pub fn check(cx: &Context, resource: Resource) -> Result<()> {
    let actor = &cx.actor;
    if !actor.is_narrow() || cx.read(|db| sees(cx, db, resource))? {
        return Ok(());
    }
    // The usual message suggests the nearest name, which may be one that the actor must not learn.
    Err(match resource {
        Resource::Table(name) | Resource::NewTable(name) => no_table(actor, name),
        Resource::Method(id) => outside(actor, &format!("method '{}'", words::excerpt(id))),
        Resource::App(name) => outside(actor, &format!("app '{}'", words::excerpt(name))),
        Resource::Workspace | Resource::OwnIfAgent => Error::not_found(format!(
            "{} cannot {}: that is outside its scope. Ask an admin.",
            actor.name, cx.about.doing
        )),
        other => outside(actor, &other.for_log()),
    })
}

fn outside(actor: &Actor, what: &str) -> Error {
    Error::not_found(format!("There is no {what} within the scope of {}. Check it, or ask an admin.", actor.name))
}

pub fn no_table(actor: &Actor, name: &str) -> Error {
    outside(actor, &format!("table '{}'", words::excerpt(name)))
}

fn sees(cx: &Context, db: &Db, resource: Resource) -> Result<bool> {
    let actor = &cx.actor;
    let sees_field =
        |field: FieldId| Ok::<_, Error>(db.table_with(field)?.is_some_and(|it| actor.sees_table(&it.name)));
    Ok(match resource {
        Resource::Workspace | Resource::Task(_) => false,
        Resource::Narrowed => true,
        Resource::OwnIfAgent => !actor.is_person(),
        Resource::Table(name) => actor.sees_table(name) && db.find_table(name)?.is_some(),
        Resource::NewTable(name) => actor.sees_table(name),
        Resource::Method(id) => actor.sees_method(id) && cx.manifest.method(id).is_ok(),
        Resource::App(name) => db.find_app(name)?.map_or(Ok(false), |app| sees_app(actor, db, &app))?,
        Resource::Item(id) => db.method_and_proposer(id)?.is_some_and(|(method, by)| actor.sees_item(&method, &by)),
        Resource::Review(id) => db.review(id)?.map_or(Ok(false), |review| sees_field(review.field))?,
        Resource::Run(id) => db.training_run(id)?.is_some_and(|run| actor.sees_method(&run.method_id)),
        Resource::Backtest(id) => match db.backtest(id) {
            Err(error) if error.code == Code::NotFound => false,
            test => actor.sees_method(&test?.method_id),
        },
        Resource::Card(id) => db.hold(id)?.map_or(Ok(false), |hold| sees_card(actor, db, &hold))?,
        Resource::Opinion(id) => match db.opinion(id)?.map(|opinion| opinion.on) {
            Some(On::Item { method, .. }) => actor.sees_method(&method),
            Some(On::Cell { field, .. }) => sees_field(field)?,
            None => false,
        },
    })
}

/// An agent has its own cards. A person who has a scope has those on its tables.
pub fn sees_card(actor: &Actor, db: &Db, hold: &Hold) -> Result<bool> {
    if !actor.is_person() {
        return Ok(hold.card.agent == actor.name);
    }
    let table = hold.table.filter(|_| actor.is_narrow()).map(|id| db.table_by_id(id)).transpose()?.flatten();
    Ok(!actor.is_narrow() || table.is_some_and(|table| actor.sees_table(&table.name)))
}

/// Every table that any of its versions reads has to be within the scope.
pub fn sees_app(actor: &Actor, db: &Db, app: &App) -> Result<bool> {
    for number in (1..=app.latest_version).filter(|_| actor.is_narrow()) {
        for sources in db.app_version(app, number)?.sources.values() {
            if !db.table_by_id(sources.table)?.is_some_and(|table| actor.sees_table(&table.name)) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
