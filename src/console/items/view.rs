use ratatui::layout::{Constraint, Layout, Rect};

use super::{ItemList, detail};
use crate::console::app::App;
use crate::console::keys::Action;
use crate::console::paint::{Canvas, Click, Panel, Row, Text, Tone};
use crate::domain::json::{Json, Path};
use crate::domain::queue::item::Item;
use crate::domain::queue::proposal::Status;
use crate::domain::team::rule::Priority;
use crate::domain::text::words;
use crate::domain::time::Span;
pub use crate::domain::time::age;

fn method_name(app: &App, item: &Item) -> String {
    let method = app.workspace.methods.iter().find(|method| method.id == item.method_id);
    method.map_or(&item.method_id, |method| &method.name).clone()
}

/// `Send reply · ticket 4182`
pub fn title(app: &App, item: &Item) -> String {
    format!("{} · {}", method_name(app, item), item.subject_words())
}

/// The start of what is proposed, on one line and without its subject.
pub fn proposal(subject: Option<&Json>, input: &Json) -> String {
    let is_subject = |path: &Path| subject.is_some_and(|subject| !path.0.is_empty() && subject.at(&path.0).is_some());
    let leaves = input.leaves().into_iter().filter(|(path, leaf)| !is_subject(path) && leaf.depth() == 0);
    // A text speaks for itself. A number or a `true` says nothing without its name.
    let start = |(path, leaf): (Path, &Json)| match leaf.as_str() {
        Some(text) => text.chars().take(200).collect(),
        None if path.0.is_empty() => leaf.text(),
        None => format!("{path}: {}", leaf.text()),
    };
    leaves.take(8).map(start).collect::<Vec<String>>().join(" · ")
}

fn list_row(app: &App, item: &Item, width: usize) -> Row {
    let first = item.subject.as_ref().unwrap_or(&item.proposed).leaves().into_iter().next().map(|(_, leaf)| leaf);
    let about = first.map(|leaf| {
        format!(
            "{}{}",
            if leaf.as_f64().is_some() && item.subject.is_some() { "#" } else { "" },
            words::excerpt(&leaf.text())
        )
    });
    let mut marks = Text::default();
    let (is_pending, approvals) =
        (item.status == Status::Pending, format!("{}/{}", item.approvals.len(), item.approvals_needed.unwrap_or(1)));
    for (is_so, tone, mark) in [
        (item.is_late(app.now), Tone::Error, "late"),
        (is_pending && item.priority == Priority::Urgent, Tone::Error, "urgent"),
        (is_pending && item.priority == Priority::High, Tone::Warning, "↑"),
        (is_pending && item.priority == Priority::Low, Tone::Quiet, "↓"),
        (is_pending && item.approvals_needed > Some(1), Tone::Accent, approvals.as_str()),
        (is_pending && item.assignee.as_ref() == Some(&app.workspace.actor.name), Tone::Accent, "yours"),
        (item.error.is_some() || item.ack_error.is_some(), Tone::Error, "!"),
        (item.warning.is_some() && item.status == Status::Pending, Tone::Warning, "check"),
        (item.has_edit() && !matches!(item.status, Status::Edited), Tone::Accent, "✎"),
        (item.status == Status::Pending && app.queue.later.contains(&item.id), Tone::Quiet, "later"),
        (
            item.status != Status::Pending && item.auto_approved.is_none(),
            detail::tone(item.status),
            if item.changes_requested { "returned" } else { item.status.as_str() },
        ),
        (item.auto_approved.as_ref().is_some_and(|auto| auto.marked_wrong.is_none()), Tone::Accent, "auto"),
        (item.auto_approved.as_ref().is_some_and(|auto| auto.marked_wrong.is_some()), Tone::Error, "wrong"),
    ] {
        marks = if is_so { marks.and(tone, format!(" {mark}")) } else { marks };
    }
    let colleague = item
        .claimed_by
        .iter()
        .chain(item.assignee.iter().filter(|_| is_pending))
        .find(|name| **name != app.workspace.actor.name);
    let person = colleague.or(item.resolved_by.as_ref().filter(|_| width > 40 && item.auto_approved.is_none()));
    let marks = marks.and(
        if colleague.is_some() { Tone::Warning } else { Tone::Quiet },
        person.map(|name| format!(" {}", crate::domain::text::safe::fit(name, (width / 4).max(5)))).unwrap_or_default(),
    );
    let marks =
        marks.fit(width / 2).then(Tone::Quiet.of(age(app.now, item.resolved_at.unwrap_or(item.proposed_at))).right(4));
    let (room, about) = (width.saturating_sub(marks.width()), Text::from(about.unwrap_or_default()));
    let mark = Tone::Good.of(if app.queue.marks.contains_key(&item.id) { "● " } else { "" });
    let name =
        mark.and(Tone::Plain, method_name(app, item)).fit(room.saturating_sub(about.width((room / 2).max(8)) + 1));
    let rest = room.saturating_sub(name.width() + 1);
    let is_roomy = item.subject.is_some() && rest > about.width(rest) + 12;
    let more = is_roomy.then(|| format!("  {}", proposal(item.subject.as_ref(), &item.proposed)));
    name.then(Row::default().pad(1)).then(about.and(Tone::Quiet, more.unwrap_or_default()).pad(rest)).then(marks)
}

pub fn draw_list(app: &App, canvas: &mut Canvas, area: Rect, list: &ItemList, mut panel: Panel) {
    let shown = |n: usize| words::thousands(n as u64);
    let total = shown(list.skipped + list.items.len() + list.beyond.unwrap_or(0))
        + if list.beyond.is_none() { "+" } else { "" };
    let place = list.position().map(|at| format!("{} of {total}", shown(list.skipped + at + 1)));
    panel.corner = Tone::Quiet.of(place.unwrap_or_default());
    let inside = canvas.panel(area, panel);
    let top = list.list_scroll.follow(list.position().unwrap_or(0), list.items.len(), inside.height.into());
    for (at, item) in list.items.iter().enumerate().skip(top).take(inside.height.into()) {
        canvas.choice(inside, at - top, &list_row(app, item, inside.width.into()), Some(item.id) == list.current);
        canvas.clicks.push((Canvas::line_of(inside, at - top), Click::Select { row: at, column: None }));
    }
}

pub fn item_panel(app: &App, item: &Item) -> Panel {
    let left = Span(item.expires_at.since(app.now));
    let corner = match item.status {
        Status::Pending if left < Span::seconds(60) => Tone::Warning.of("about to expire"),
        Status::Pending => if left < Span::seconds(3_600) { Tone::Warning } else { Tone::Quiet }
            .of(format!("expires in {}", left.rough())),
        _ => Tone::Quiet.of(format!("item {}", item.id)),
    };
    let figures = app.queue.rates.iter().find(|figures| figures.method_id == item.method_id);
    let record = figures.and_then(|figures| {
        let graded = words::count(figures.pairs.agree + figures.pairs.disagree, "graded proposal");
        Some(format!("people agreed with {} of {graded}", words::percent(figures.agreement_rate?)))
    });
    Panel { corner, bottom: Tone::Quiet.of(record.unwrap_or_default()), ..Panel::titled(title(app, item)) }
}

/// With `is_stacked` the list goes above the item, which then has the whole width. `idle` is for when there is no item.
pub fn draw(
    app: &App,
    canvas: &mut Canvas,
    area: Rect,
    list: &ItemList,
    panel: Panel,
    is_stacked: bool,
    idle: &[Text],
) {
    if list.items.is_empty() {
        let inside = canvas.panel(area, panel);
        return canvas.message(inside, if list.is_loaded { idle } else { &[] });
    }
    let [list_area, item_area] = match (list.is_zoomed && list.current.is_some(), is_stacked) {
        (true, _) => [Rect::default(), area],
        (_, true) => Layout::vertical([
            Constraint::Length((area.height / 4).min(list.items.len().min(99) as u16 + 2)),
            Constraint::Fill(1),
        ])
        .areas(area),
        _ => Layout::horizontal([Constraint::Length((area.width * 3 / 10).clamp(28, 52)), Constraint::Fill(1)])
            .areas(area),
    };
    if !list_area.is_empty() {
        draw_list(app, canvas, list_area, list, panel);
    }
    let inside = canvas.panel(item_area, list.item().map(|item| item_panel(app, item)).unwrap_or_default());
    let Some(item) = list.item() else { return canvas.message(inside, idle) };
    let width = usize::from(inside.width);
    let rows = match list.is_raw {
        true => Text::from(Json::of(item).unwrap_or_default().pretty()).wrap(width),
        false => {
            detail::rows(app, item, (width, inside.height.into()), !list.is_zoomed && list.detail_scroll.at() == 0)
        }
    };
    let keys = match list.is_zoomed {
        true => format!("; {} scrolls", app.key_of(Action::PageDown)),
        false => format!("; {} scrolls, {} zooms", app.key_of(Action::ScrollDown), app.key_of(Action::Open)),
    };
    canvas.scrolled_by(inside, &rows, &list.detail_scroll, &keys);
    canvas.clicks.push((item_area, Click::Detail));
}
