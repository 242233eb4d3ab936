use ratatui::layout::{Constraint, Layout, Rect};

use crate::console::app::App;
use crate::console::items;
use crate::console::keys::Action;
use crate::console::paint::{Canvas, Panel, Row, Scroll, Text, Tone, fields};
use crate::console::widgets::Form;
use crate::domain::queue::item::Item;
use crate::domain::queue::method::Autonomy;
use crate::domain::queue::proposal::Status;
use crate::domain::text::words;

/// From this width on, the list stays beside an edit or a comparison.
const WIDE: u16 = 130;

pub fn draw(app: &App, canvas: &mut Canvas, area: Rect) {
    let queue = &app.queue;
    let name = if queue.history.is_some() { "History" } else { "Waiting" };
    let mut panel = Panel::titled(name);
    let marked = (!queue.marks.is_empty()).then(|| format!("{} marked", queue.marks.len()));
    let search = (!queue.search.is_empty()).then(|| format!("/{}", queue.search));
    panel.bottom = Tone::Accent.of(marked
        .into_iter()
        .chain(queue.only_mine.then(|| "only mine".into()))
        .chain(search)
        .collect::<Vec<_>>()
        .join(" · "));
    match queue.edit.as_ref().zip(queue.waiting.item()) {
        Some((form, item)) if area.width < WIDE => draw_edit(app, canvas, area, item, form),
        Some((form, item)) => {
            let [list, rest] =
                Layout::horizontal([Constraint::Length((area.width * 3 / 10).min(52)), Constraint::Fill(1)])
                    .areas(area);
            items::draw_list(app, canvas, list, &queue.waiting, panel);
            draw_edit(app, canvas, rest, item, form);
        }
        None => items::draw(
            app,
            canvas,
            area,
            queue.list(),
            panel,
            queue.history.is_some() && area.width < WIDE,
            &empty_message(app),
        ),
    }
}

/// Why there is no item to show, and what to do next.
fn empty_message(app: &App) -> Vec<Text> {
    let (queue, methods) = (&app.queue, &app.workspace.methods);
    let command = |lead: &str, command: String| Text::from(format!("{lead}\n")).and(Tone::Suggestion, command);
    let claimants: indexmap::IndexSet<&str> =
        queue.waiting.items.iter().filter_map(|item| item.claimed_by.as_deref()).collect();
    let queuing =
        || methods.iter().filter(|method| method.autonomy == Autonomy::Approve).map(|method| method.id.as_str());
    // A method that has never had a proposal may be only a tool, or a lookup.
    let has_had_one = |id: &&str| queue.rates.iter().any(|it| it.method_id == *id && !it.never_proposed);
    let queuing = queuing().find(has_had_one).or(queuing().next().map(|_| "METHOD"));
    let (headline, next) = match queuing {
        _ if queue.history.is_none() && !claimants.is_empty() => (
            format!("{}, with {}", words::count(queue.waiting.items.len() as u64, "item"), words::some_of(claimants)),
            format!("{} opens one anyway.", app.key_of(Action::Down)).into(),
        ),
        _ if queue.history.is_none() && !queue.waiting.items.is_empty() => (
            "What waits here is for your colleagues.".into(),
            format!("{} opens one anyway.", app.key_of(Action::Down)).into(),
        ),
        _ if queue.only_mine && queue.history.is_none() => {
            ("Nothing is assigned to you.".into(), format!("{} shows all again.", app.key_of(Action::Mine)).into())
        }
        _ if !queue.search.is_empty() => (
            format!("No item matches '{}'.", queue.search),
            format!("{} clears the filter.", app.key_of(Action::Back)).into(),
        ),
        _ if queue.history.is_some() => (
            "Nothing has been resolved yet.".into(),
            format!("{} goes back to what waits.", app.key_of(Action::History)).into(),
        ),
        Some(method) => (
            "Nothing is waiting.".into(),
            command(
                "New proposals appear here by themselves. To make one:",
                format!("loupe submit {method} --input '{{…}}'"),
            ),
        ),
        _ if methods.is_empty() => (
            "This workspace has no methods yet.".into(),
            command(
                "Declare one, and propose an input for it:",
                "loupe methods add send-reply\nloupe submit send-reply --input '{\"body\":\"Hello\"}'".into(),
            ),
        ),
        _ => (
            "No method sends its proposals here.".into(),
            command("For one that should, set in loupe.toml:", "autonomy = \"approve\"".into()),
        ),
    };
    vec![Tone::Strong.of(headline), next]
}

/// The context, the form, and the diff, which always stays in view.
fn draw_edit(app: &App, canvas: &mut Canvas, area: Rect, item: &Item, form: &Form) {
    let mut panel = items::item_panel(app, item);
    panel.title = Tone::Accent.of("Editing ").then(panel.title);
    let inside = canvas.panel(area, panel);
    let (width, height) = (usize::from(inside.width), usize::from(inside.height));
    let mut status_lines = items::status_lines(app, item);
    if item.status != Status::Pending {
        status_lines.push(Tone::Warning.of("Your edit can no longer be approved. It stays here, and in the history."));
    }
    let mut above: Vec<Row> = status_lines.iter().flat_map(|text| text.wrap(width)).collect();
    above.extend(fields::rows(&items::context_and_reasoning(item), width));
    let changes = items::changes(app, item, &form.draft().input, true);
    let below =
        if changes.is_empty() { Tone::Quiet.of("None yet.").wrap(width) } else { fields::rows(&changes, width) };
    let (wanted, diff) = (form.height(width), below.len().max(2));
    let diff = diff.min((height / 4).max(height.saturating_sub(wanted + above.len() + 2)));
    let context = above.len().min((height / 4).max(height.saturating_sub(wanted + diff + 2)));
    let lines = [context, 1, (wanted + 1).min(height.saturating_sub(context + diff + 2)), 1]
        .map(|lines| Constraint::Length(lines as u16));
    let [top, rule, middle, second_rule, bottom] =
        Layout::vertical(lines.into_iter().chain([Constraint::Fill(1)])).areas(inside);
    let keys = format!("; {} shows all", app.key_of(Action::Context));
    canvas.scrolled_by(top, &above, &Scroll::default(), &keys);
    // A long text scrolls its own label away.
    let field = form.focused_label().filter(|_| wanted > usize::from(middle.height)).map(|label| format!(" · {label}"));
    canvas.put(rule, 0, &fields::heading(&format!("input{}", field.unwrap_or_default()), width));
    canvas.put(second_rule, 0, &fields::heading("changes", width));
    // The pane follows the typing, to the first line that is not as it was.
    let (drawn, scroll) = &app.queue.changes;
    let before = drawn.replace(below.clone());
    if let Some(line) = (0..below.len()).find(|y| before.get(*y) != below.get(*y)) {
        scroll.follow(line, below.len(), bottom.height.into());
    }
    canvas.scrolled_by(bottom, &below, scroll, &keys);
    form.draw(canvas, middle);
}
