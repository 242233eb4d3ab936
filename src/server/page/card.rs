//! Reading a card, and answering it. The exact call comes before anything that the agent says about it.

use maud::{Markup, html};

use super::parts::{self, field, line, sheet, text};
use super::{Reply, Visit};
use crate::domain::error::{Error, Result};
use crate::domain::guardrail::card::{Card, CardKind, CardStatus};
use crate::domain::ids::CardId;
use crate::domain::text::words;
use crate::engine::Session;
use crate::engine::guardrail::{AnswerCard, CloseCard, ShowCard};

fn answers(visit: &Visit, card: &Card) -> Markup {
    let can_repeat = card.kind == CardKind::Outside;
    let allow = |id: &str, title: &str, repeats: bool| {
        sheet(
            id,
            title,
            html! {
                (parts::key(visit))
                p { (text(&card.allowance(repeats))) }
                button.main name="do" value=(id) { "Yes, allow" }
            },
        )
    };
    html! {
        .bar {
            button popovertarget="refuse" { "Don't allow" }
            @if can_repeat { button popovertarget="repeat" { "Allow for 8 hours" } }
            button.main popovertarget="allow" { "Allow once" }
        }
        (allow("allow", "Allow once?", false))
        @if can_repeat { (allow("repeat", "Allow for 8 hours?", true)) }
        (sheet("refuse", "Don't allow", html! {
            (parts::key(visit))
            label for="reason" { "A reason, if you like. " (card.agent) " receives it." }
            input #reason name="reason" autocomplete="off";
            button.danger name="do" value="refuse" { "Refuse" }
        }))
    }
}

fn view(visit: &Visit, card: &Card, problem: Option<&Error>) -> Markup {
    let (now, refusal) =
        (visit.engine.now(), visit.engine.manifest().guardrail.check_answerer(&visit.actor, "answer a card").err());
    let is_allowed = CardStatus::ALLOWED.contains(&card.status);
    parts::document(
        &card.title,
        Some(visit),
        card.status.as_str(),
        html! {
            a.back href="/" { "Queue" }
            h1 { (line(&card.title)) }
            p.meta { "Card " (card.id) ", asked by " (card.agent) }
            (parts::alert(problem))
            @if card.status != CardStatus::Pending { p.note.good[is_allowed].warn[!is_allowed] { (text(&card.standing(now))) } }
            @else if let Some(refusal) = &refusal { p.note { (refusal.message) } }
            h2 { "The call" @if let Some(rows) = card.rows { ", on " (words::count(rows, "row")) } }
            dl.proposed {
                (field("operation", text(&card.operation)))
                @for (label, value) in card.arguments() { (field(&label, text(&value))) }
            }
            @for change in &card.sample {
                h2 { "Row " (change.row_id) @if change.after.is_null() { ", to delete" } }
                dl { (parts::changes(&change.before, if change.after.is_null() { &change.before } else { &change.after }, false)) }
            }
            h2 { "Context" }
            dl {
                (field("held", text(&card.why)))
                (field("task", text(card.task.as_ref().map_or("none named", |task| &task.title))))
                @if let Some(about) = card.task.as_ref().and_then(|task| task.description.as_ref()) { (field("in the task", text(about))) }
                @if let Some(answers) = card.judged() { (field("judge", text(&answers))) }
                @if let Some(summary) = &card.summary { (field("summary", text(summary))) }
            }
            @if refusal.is_none() && card.status == CardStatus::Pending { (answers(visit, card)) }
            @else { .bar {
                @if refusal.is_none() && card.allows(now) {
                    form method="post" { (parts::key(visit)) button name="do" value="close" { "Take it back" } }
                }
                a.button.main href="/" { "Back to the queue" }
            } }
        },
    )
}

pub fn show(visit: &Visit, session: &Session) -> Result<Reply> {
    Ok(Reply::Page(view(visit, &session.run(ShowCard { id: CardId(visit.id) })?, None)))
}

pub fn answer(visit: &Visit, session: &Session) -> Result<Reply> {
    let (id, reason) = (CardId(visit.id), visit.fields.get("reason").map(str::to_owned));
    let done = match visit.fields.get("do") {
        Some(word @ ("allow" | "repeat" | "refuse")) => {
            session.run(AnswerCard { id, allow: word != "refuse", reason, repeats: word == "repeat" })
        }
        Some("close") => session.run(CloseCard { id }),
        _ => Err(Error::invalid("The form named no answer, so nothing was done.")),
    };
    Ok(match done {
        Ok(_) => Reply::GoTo(format!("/cards/{id}")),
        Err(error) => Reply::Refused(error.code, view(visit, &session.run(ShowCard { id })?, Some(&error))),
    })
}
