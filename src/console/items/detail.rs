//! An item as fields for a person: where it stands, what it is about, and what would run.

use super::{compare, similar};
use crate::console::app::App;
use crate::console::keys::Action;
use crate::console::paint::fields::{self, Entry};
use crate::console::paint::{Row, Text, Tone};
use crate::domain::json::Json;
use crate::domain::queue::item::Item;
use crate::domain::queue::proposal::Status;
use crate::domain::team::rule::Priority;
use crate::domain::text::words;

pub fn tone(status: Status) -> Tone {
    match status {
        Status::Approved => Tone::Good,
        Status::Edited => Tone::Suggestion,
        Status::Interrupted => Tone::Error,
        _ => Tone::Warning,
    }
}

/// What has happened to it, and what has gone wrong.
pub fn status_lines(app: &App, item: &Item) -> Vec<Text> {
    let state = item.standing(&app.workspace.actor.name, app.now);
    let trouble = |lead: &str, why: &String| Tone::Error.of(format!("! {lead}")).and(Tone::Plain, why.trim_end());
    let error =
        item.error.as_ref().map(|why| trouble(if item.status == Status::Pending { "Rejected: " } else { "" }, why));
    let unmet = item.ack_error.as_ref().map(|why| trouble(&format!("{} could not act on it: ", item.proposed_by), why));
    let warning = item.warning.as_ref().map(|why| Tone::Warning.of("! Check first: ").and(Tone::Plain, why));
    let warning = warning.filter(|_| item.status != Status::Interrupted);
    let auto = item.auto_approved.as_ref();
    let state = state.map(|state| tone(item.status).of(state));
    let state = state.map(|state| state.and(Tone::Quiet, auto.map(|it| format!(" {}", it.reason)).unwrap_or_default()));
    let marked = auto.and_then(|auto| auto.marked_wrong.as_ref()).map(|mark| trouble(&mark.words(), &String::new()));
    state.into_iter().chain(wanted(app, item)).chain(marked).chain(warning).chain(error).chain(unmet).collect()
}

/// What a waiting item wants of this reviewer, if that is more than a plain decision.
fn wanted(app: &App, item: &Item) -> Vec<Text> {
    if item.status != Status::Pending {
        return Vec::new();
    }
    let me = &app.workspace.actor.name;
    let tone = if item.is_late(app.now) || item.priority == Priority::Urgent { Tone::Warning } else { Tone::Accent };
    let late = if item.is_late(app.now) { "Late. " } else { "" };
    let mut lines = Vec::from_iter(item.wanted(Some(me)).map(|words| tone.of(format!("{late}{words}"))));
    lines.extend(item.hindrances(me).into_iter().map(|why| Tone::Warning.of(why)));
    if let Some(earlier) = &item.revises {
        let by = earlier.by.as_ref().filter(|by| *by != me).map_or("You", String::as_str);
        lines.push(
            Tone::Accent.of(format!("{by} asked: ")).and(Tone::Plain, earlier.comment.as_deref().unwrap_or_default()),
        );
        let changes: Vec<Text> =
            fields::changes(&earlier.proposed, &item.proposed).map(|change| change.brief()).collect();
        let changes = changes.into_iter().reduce(|all, more| all.and(Tone::Quiet, " · ").then(more));
        lines.push(
            Tone::Accent.of("Revised: ").then(changes.unwrap_or_else(|| Tone::Warning.of("nothing has changed"))),
        );
    }
    lines
}

/// The context and the reasoning.
pub fn context_and_reasoning(item: &Item) -> Vec<Entry> {
    let context = item.context.iter().flat_map(|context| fields::entries(context, "context"));
    context.chain(item.reasoning.iter().map(|reasoning| Entry::new("why", reasoning.trim_end()))).collect()
}

/// Each field of `edit` against the proposal, defaults included. With `brief`, only what differs.
pub fn changes(app: &App, item: &Item, edit: &Json, brief: bool) -> Vec<Entry> {
    let method = app.workspace.methods.iter().find(|method| method.id == item.method_id);
    let [old, new] =
        [&item.proposed, edit].map(|input| method.map_or_else(|| input.clone(), |method| method.with_defaults(input)));
    let leaves = fields::aligned([Some(&old), Some(&new)]).into_iter().filter(|(_, [old, new])| !brief || old != new);
    let entry = |(path, [old, new]): (crate::domain::json::Path, [Option<&Json>; 2])| {
        let note = if new.is_some() && edit.at(&path.0).is_none() { "  (default)" } else { "" };
        Entry::new(fields::label(&path, "input"), fields::change(old, new, brief).and(Tone::Quiet, note))
    };
    leaves.map(entry).collect()
}

/// With `is_cut`, a long context is cut to fit `height`, so that it cannot push what would run out of sight.
pub fn rows(app: &App, item: &Item, (width, height): (usize, usize), is_cut: bool) -> Vec<Row> {
    let (above, edit) = (context_and_reasoning(item), item.working_edit());
    let mut below = Vec::new();
    let indent = match item.resolved_at {
        Some(_) => {
            if let Some(draft) = item
                .draft
                .as_ref()
                .filter(|draft| draft.input != item.proposed && Some(&draft.input) != item.edited.as_ref())
            {
                below.push(fields::heading("your unfinished edit", width));
                below.extend(fields::rows(&fields::entries(&draft.input, "input"), width));
                below.push(Row::default());
            }
            below.extend(compare::rows(item, width));
            fields::label_width(above.iter().map(|entry| &entry.label), width)
        }
        None => {
            let input = changes(app, item, edit.unwrap_or(&item.proposed), false);
            let indent = fields::label_width(above.iter().chain(&input).map(|entry| &entry.label), width);
            let each: Vec<_> = input.iter().map(|entry| (entry, entry.rows(indent, width))).collect();
            // Nor may a long text hide an amount that follows it, or the reviewer's own edit.
            let rows = if each.iter().map(|(_, rows)| rows.len()).sum::<usize>() >= height - height / 3 {
                if let Some(edit) = edit {
                    below.push(fields::heading(
                        if item.has_edit() { "your changes" } else { "a colleague's changes" },
                        width,
                    ));
                    below.extend(fields::indented(&changes(app, item, edit, true), indent, width));
                }
                fields::crowded(each, width, height / 3)
            } else {
                each.into_iter().flat_map(|(_, rows)| rows).collect()
            };
            below.push(fields::heading(
                &format!(
                    "proposed by {}{}",
                    item.proposed_by,
                    if item.has_edit() || edit.is_some() { ", with edits" } else { "" }
                ),
                width,
            ));
            below.extend(rows);
            indent
        }
    };
    let mut rows: Vec<Row> = status_lines(app, item).iter().flat_map(|text| text.wrap(width)).collect();
    rows.extend((!rows.is_empty()).then(Row::default));
    rows.extend(fields::indented(&above, indent, width));
    let height = is_cut.then_some(height);
    let room = height.map_or(usize::MAX, |height| height.saturating_sub(below.len()).max(height / 3).max(2));
    if rows.len() > room {
        let hidden = words::count((rows.len() + 1 - room) as u64, "more line");
        rows.truncate(room - 1);
        rows.push(Tone::Warning.of(format!("… {hidden}; {} shows all", app.key_of(Action::Open))).fit(width));
    } else if !above.is_empty() && rows.len() < room {
        rows.push(Row::default());
    }
    rows.extend(below);
    // They take only what room is left, and come last, so that nothing moves when they arrive.
    if app.queue.similar.0 == item.id && item.status == Status::Pending {
        let left = height.map_or(usize::MAX, |height| height.saturating_sub(rows.len()));
        rows.extend(similar::rows(&app.queue.similar.1, width, left));
    }
    rows
}
