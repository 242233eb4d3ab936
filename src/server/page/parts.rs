//! What the pages share. `maud` escapes every text, and users' text also goes through [`text`] or [`line`].

use maud::{DOCTYPE, Markup, html};

use super::Visit;
use crate::domain::error::Error;
use crate::domain::json::{Json, layout};
use crate::domain::text::diff::hunks;
use crate::domain::text::safe;

/// The script draws the page again when `version` changes.
pub fn document(title: &str, visit: Option<&Visit>, version: &str, main: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1, viewport-fit=cover, interactive-widget=resizes-content";
                meta name="color-scheme" content="light dark";
                title { (safe::line(title)) " · loupe" }
                link rel="stylesheet" href="/page.css";
                link rel="icon" href="/icon.svg";
                script src="/page.js" defer {}
            }
            body {
                header {
                    a.brand href="/" { "loupe" @if let Some(visit) = visit { " " span { (line(&visit.engine.name())) } } }
                    @if let Some(visit) = visit {
                        form method="post" action="/sign-out" {
                            (key(visit))
                            span { (visit.actor.name) }
                            button.link { "Sign out" }
                        }
                    }
                }
                aside aria-label="Updates" { p #status role="status" {} }
                main data-version=(version) data-actor=[visit.map(|visit| &visit.actor.name)] { (main) }
            }
        }
    }
}

pub fn problem(error: &Error) -> Markup {
    document(
        "Not done",
        None,
        "problem",
        html! {
            h1 { "That did not work" }
            (alert(Some(error)))
            .bar { a.button.main href="/" { "Back to the queue" } }
        },
    )
}

pub fn alert(error: Option<&Error>) -> Markup {
    html! { @if let Some(error) = error { p.note.bad role="alert" { (text(&error.message)) } } }
}

pub fn key(visit: &Visit) -> Markup {
    html! { input type="hidden" name="key" value=(visit.form_key); }
}

/// With its line breaks, and marks for what would not show.
pub fn text(text: &str) -> Markup {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n')) {
        return html! { (text) };
    }
    html! {
        @for glyph in safe::glyphs(text) {
            @if glyph.source == "\n" || !glyph.is_mark() { (glyph.source) }
            @else { mark { (glyph.shown) } @if glyph.ends_line() { "\n" } }
        }
    }
}

pub fn line(text: &str) -> Markup {
    html! { bdi { (safe::line(text)) } }
}

pub fn field(label: &str, value: Markup) -> Markup {
    html! { div { dt { (line(label)) } dd dir="auto" { (value) } } }
}

/// `whole` labels a value that has no fields.
pub fn fields(value: &Json, whole: &str) -> Markup {
    html! { @for (path, leaf) in value.leaves() { (field(&layout::label(&path, whole), text(&layout::shown(leaf)))) } }
}

fn replaced(removed: &str, added: &str) -> Markup {
    html! {
        @if !removed.is_empty() { del { (text(removed)) } }
        @if !added.is_empty() { ins { (text(added)) } }
    }
}

/// Each field of `new`, with what differs from `old` marked. With `brief`, only those that differ.
pub fn changes(old: &Json, new: &Json, brief: bool) -> Markup {
    let value = |old: Option<&Json>, new: Option<&Json>| match (old, new) {
        (Some(old), Some(new)) if old == new => text(&layout::shown(new)),
        (Some(Json::String(old)), Some(Json::String(new))) => {
            html! { @for hunk in hunks(old, new) { (text(&hunk.same)) (replaced(&hunk.removed, &hunk.added)) } }
        }
        _ => replaced(&old.map(layout::shown).unwrap_or_default(), &new.map(layout::shown).unwrap_or_default()),
    };
    html! {
        @for (path, [old, new]) in layout::aligned([Some(old), Some(new)]) {
            @if !brief || old != new { (field(&layout::label(&path, "input"), value(old, new))) }
        }
    }
}

/// A decision takes two taps: one opens this, and one confirms. Cancel lies where the first tap fell, so a double tap
/// decides nothing. `inside` has the form's fields and its button.
pub fn sheet(id: &str, title: &str, inside: Markup) -> Markup {
    html! {
        form.sheet id=(id) popover role="dialog" aria-label=(title) method="post" {
            h2 { (title) }
            (inside)
            button type="button" popovertarget=(id) popovertargetaction="hide" { "Cancel" }
        }
    }
}
