//! The pairs, rows or cards behind one figure.

use indexmap::IndexMap;
use ratatui::layout::{Constraint, Layout, Rect};

use super::figures::{Query, Summary};
use super::versions;
use crate::console::app::App;
use crate::console::effects::Part;
use crate::console::keys::Action;
use crate::console::paint::fields::{self, Entry};
use crate::console::paint::{Canvas, Click, Panel, Scroll, Text, Tone};
use crate::console::{auto_approval, cards, data, trace};
use crate::domain::error::Result;
use crate::domain::guardrail::card::{Card, CardStatus};
use crate::domain::ids::ItemId;
use crate::domain::page::{Page, Paging};
use crate::domain::queue::agreement::PairFilter;
use crate::domain::queue::auto_approval::AutoApproved;
use crate::domain::queue::backtest::BacktestCase;
use crate::domain::queue::item::{Item, Pair};
use crate::domain::queue::proposal::Verdict;
use crate::domain::text::words::{percent, thousands};
use crate::domain::time::{Span, Timestamp};
use crate::engine::Session;
use crate::engine::backtests::ListBacktestCases;
use crate::engine::guardrail::ListCards;
use crate::engine::ledger::{Case, ListCases, ListPairs};

/// The next page is read once the cursor is this near the end.
const NEAR: usize = 50;

enum Line {
    Pair(Box<Pair>),
    Case(Case),
    Card(Box<Card>),
    Tested(Box<BacktestCase>),
}

pub struct Behind {
    title: String,
    query: Query,
    lines: Vec<Line>,
    /// The [`Line::cells`] of each, which can take too long to work out for a frame.
    cells: Vec<(Text, Text)>,
    total: Option<u64>,
    /// What the first page has most in common.
    commonest: Text,
    /// `None` once the last page has been read.
    next: Option<Paging>,
    cursor: usize,
    scroll: Scroll,
    detail: Scroll,
}

impl Behind {
    pub fn of(subject: &Summary, figure: usize, window: Span) -> Option<Self> {
        let (figure, window) = (subject.figures.get(figure)?, Some(window));
        let query = match figure.query.clone()? {
            Query::WhatIf(_) => return None,
            Query::Pairs(list) if matches!(list.only, Some(PairFilter::AutoApproved { .. })) => Query::Pairs(list),
            // What waits is counted whatever its age.
            Query::Pairs(list) if list.only == Some(PairFilter::Waiting) => Query::Pairs(list),
            Query::Pairs(list) => Query::Pairs(ListPairs { window, ..list }),
            Query::Cases(list) => Query::Cases(ListCases { window, ..list }),
            Query::Cards(list) => Query::Cards(ListCards { window, ..list }),
            cases @ Query::Backtest(_) => cases,
        };
        let (lines, cells, total, commonest, cursor, scroll, detail) = Default::default();
        let (title, next) = (format!("{} · {}", subject.name, figure.title), Some(Paging::default()));
        Some(Self { title, query, lines, cells, total, commonest, next, cursor, scroll, detail })
    }

    pub fn has_trace(&self) -> bool {
        matches!(self.lines.get(self.cursor), Some(Line::Pair(pair)) if !pair.traces.is_empty())
    }

    pub fn auto_approved(&self) -> Option<(ItemId, AutoApproved)> {
        let Line::Pair(pair) = self.lines.get(self.cursor)? else { return None };
        Some((pair.id, pair.auto_approved.clone()?))
    }

    fn show_mark(&mut self, item: Item) {
        for (line, cells) in self.lines.iter_mut().zip(&mut self.cells) {
            if let Line::Pair(pair) = line
                && pair.id == item.id
            {
                pair.auto_approved = item.auto_approved.clone();
                *cells = line.cells();
            }
        }
    }

    pub fn select(&mut self, at: usize) {
        self.cursor = at.min(self.lines.len().saturating_sub(1));
        self.detail.reset();
    }
}

fn read(session: &Session, query: Query, paging: Paging) -> Result<Page<Line>> {
    Ok(match query {
        Query::Pairs(list) => session.run(ListPairs { paging, ..list })?.map(|pair| Line::Pair(Box::new(pair))),
        Query::Cases(list) => session.run(ListCases { paging, ..list })?.map(Line::Case),
        Query::Cards(list) => session.run(ListCards { paging, ..list })?.map(|card| Line::Card(Box::new(card))),
        Query::Backtest(list) => {
            session.run(ListBacktestCases { paging, ..list })?.map(|it| Line::Tested(Box::new(it)))
        }
        Query::WhatIf(_) => Page::whole(Vec::new()),
    })
}

pub fn start_loads(app: &mut App) {
    let Some(behind) = app.agreement.behind.as_ref().filter(|it| it.cursor + NEAR >= it.lines.len()) else { return };
    let Some((query, paging)) = behind.next.clone().map(|paging| (behind.query.clone(), paging)) else { return };
    let is_first = behind.lines.is_empty();
    app.load(
        Part::Behind,
        move |session| {
            let page = read(session, query, paging)?;
            Ok((is_first.then(|| commonest(&page.items)), page.items.iter().map(Line::cells).collect::<Vec<_>>(), page))
        },
        |app, (commonest, cells, page)| {
            let Some(behind) = &mut app.agreement.behind else { return };
            (behind.total, behind.next) = (page.total, page.following(None));
            if let Some(commonest) = commonest {
                behind.commonest = commonest;
            }
            behind.lines.extend(page.items);
            behind.cells.extend(cells);
            app.loads.refresh(Part::Behind);
        },
    );
}

pub fn act(app: &mut App, action: Action) {
    let Some(behind) = &mut app.agreement.behind else { return };
    behind.detail.by(action.scrolls().unwrap_or(0));
    if let Some(steps) = action.steps(app.drawn.page) {
        behind.select(behind.cursor.saturating_add_signed(steps));
    }
    if let (Action::MarkWrong, Some((id, auto))) = (action, behind.auto_approved()) {
        return auto_approval::mark(app, Part::Agreement, id, &auto, |app, item| {
            if let Some(behind) = &mut app.agreement.behind {
                behind.show_mark(item);
            }
        });
    }
    match (action, behind.lines.get(behind.cursor), behind.query.clone()) {
        (Action::Back | Action::Left, ..) => {
            app.agreement.behind = None;
            app.loads.reload(Part::Behind);
        }
        (Action::Open, Some(Line::Case(case)), Query::Cases(list)) if !case.sources.is_null() => {
            let row = case.row_id;
            data::show_cell(app, &list.table, &list.field, row);
        }
        (Action::Trace, Some(Line::Pair(pair)), _) => {
            let id = pair.id;
            trace::open(app, id)
        }
        (Action::Open, Some(line), _) => {
            let (name, entries) = (line.name(), line.entries(app.now));
            app.page(&name, entries);
        }
        _ => {}
    }
}

fn mark(is_good: Option<bool>) -> Text {
    match is_good {
        Some(true) => Tone::Good.of("✓ "),
        Some(false) => Tone::Error.of("✗ "),
        None => Tone::Quiet.of("· "),
    }
}

/// What the cell holds, and the suggestion if that was something else.
fn outcome(case: &Case) -> Text {
    let value = case.value.as_deref().unwrap_or("(none fits)");
    match &case.suggestion {
        Some(suggestion) if case.accepted == Some(false) => {
            Tone::Quiet.of(format!("{suggestion} → ")).and(Tone::Plain, value)
        }
        _ if case.value.is_some() => value.into(),
        Some(suggestion) => Tone::Suggestion.of(suggestion),
        None => Tone::Quiet.of("–"),
    }
}

/// Each field that the person made something else of.
fn changes(pair: &Pair) -> impl Iterator<Item = Entry> {
    let last = pair.edited.as_ref().or(pair.actual.as_ref()).or(pair.final_input.as_ref()).filter(|_| !pair.hidden);
    fields::changes(&pair.proposed, last.unwrap_or(&pair.proposed))
}

/// The change that is commonest among the pairs, if it recurs.
fn commonest(lines: &[Line]) -> Text {
    let mut counts = IndexMap::<String, (u64, Text)>::new();
    let pairs = lines.iter().filter_map(|line| if let Line::Pair(pair) = line { Some(pair) } else { None });
    for text in pairs.flat_map(|pair| changes(pair)).map(|change| change.brief()) {
        counts.entry(text.plain()).or_insert((0, text)).0 += 1;
    }
    let most = counts.into_values().rev().max_by_key(|(n, _)| *n).filter(|(n, _)| *n > 1);
    most.map(|(n, text)| Tone::Quiet.of(format!("{n} of {} have ", thousands(lines.len() as u64))).then(text))
        .unwrap_or_default()
}

impl Line {
    fn name(&self) -> String {
        match self {
            Self::Pair(pair) => format!("Pair {}", pair.id),
            Self::Tested(case) => format!("Pair {} · {}", case.id, case.outcome),
            Self::Case(case) => format!("Row {}", case.row_id),
            Self::Card(card) => format!("Card {} · {}", card.id, card.title),
        }
    }

    /// Its outcome, and what it was about.
    fn cells(&self) -> (Text, Text) {
        match self {
            Self::Pair(pair) => {
                let is_good = pair.verdict.filter(|it| matches!(it, Verdict::Agree | Verdict::Disagree));
                let state =
                    pair.resolution.map(|it| it.as_str()).or(pair.verdict.map(|it| it.as_str())).unwrap_or("waiting");
                let (is_good, state) = match &pair.auto_approved {
                    Some(AutoApproved { marked_wrong: Some(_), .. }) => (Some(Verdict::Disagree), "marked wrong"),
                    Some(_) => (None, "auto-approved"),
                    None => (is_good, state),
                };
                let when = pair.resolved_at.unwrap_or(pair.proposed_at).format("%b %e %H:%M  ");
                let outcome =
                    mark(is_good.map(|it| it == Verdict::Agree)).and(Tone::Quiet, when).and(Tone::Plain, state);
                let is_in_input = |(key, value): (&String, _)| pair.proposed.get(key) == Some(value);
                let subject =
                    pair.subject.as_ref().filter(|it| !it.as_object().is_some_and(|it| it.iter().all(is_in_input)));
                let about = [subject, Some(&pair.proposed)].into_iter().flatten().map(data::gist).collect::<Vec<_>>();
                let why =
                    pair.reason.as_ref().or(pair.notes.as_ref()).filter(|_| pair.verdict == Some(Verdict::Disagree));
                let changes = changes(pair).map(|change| change.brief());
                let parts = changes.take(3).chain(why.map(Text::from)).chain([about.join(" · ").into()]);
                (outcome, parts.reduce(|all, part| all.and(Tone::Quiet, " · ").then(part)).unwrap_or_default())
            }
            Self::Card(card) => {
                let is_good = CardStatus::ALLOWED
                    .contains(&card.status)
                    .then_some(true)
                    .or((card.status == CardStatus::Denied).then_some(false));
                let outcome = mark(is_good)
                    .and(Tone::Quiet, card.raised_at.format("%b %e %H:%M  "))
                    .and(Tone::Plain, card.status.as_str());
                (outcome, format!("{}: {}", card.agent, card.headline()).into())
            }
            Self::Tested(case) => versions::case_cells(case),
            Self::Case(case) if case.sources.is_null() => (mark(case.accepted).then(outcome(case)), "(deleted)".into()),
            Self::Case(case) => (mark(case.accepted).then(outcome(case)), data::gist(&case.sources).into()),
        }
    }

    fn entries(&self, now: Timestamp) -> Vec<Entry> {
        let entry = |(label, text): (&str, Option<String>)| Some(Entry::new(label, text?));
        match self {
            Self::Tested(case) => versions::case_entries(case),
            Self::Card(card) => cards::entries(card, now),
            Self::Pair(pair) if pair.erased => vec![Entry::new("proposed", "Its text has been erased.")],
            Self::Pair(pair) if pair.hidden => vec![Entry::new("proposed", "Withheld until a person has acted.")],
            Self::Pair(pair) => {
                let changed: Vec<Entry> = changes(pair).collect();
                let mut kept = fields::entries(&pair.proposed, "input");
                kept.retain(|entry| changed.iter().all(|changed| changed.label != entry.label));
                let context = pair.context.iter().flat_map(|context| fields::entries(context, "context"));
                let facts = [
                    ("verdict", pair.verdict.map(|verdict| verdict.to_string())),
                    ("wrong", pair.auto_approved.as_ref().and_then(|auto| Some(auto.marked_wrong.as_ref()?.words()))),
                    ("notes", pair.notes.clone()),
                    ("why", pair.reasoning.clone()),
                    ("reason", pair.reason.clone()),
                    ("error", pair.error.clone()),
                    ("proposed by", Some(pair.proposed_by.clone())),
                    ("version", pair.version.clone()),
                    ("resolved by", pair.resolved_by.clone().map(|by| if pair.bulk { by + ", in bulk" } else { by })),
                ];
                changed.into_iter().chain(context).chain(kept).chain(facts.into_iter().filter_map(entry)).collect()
            }
            Self::Case(case) => {
                let sure = case.confidence.map(|share| format!(" ({})", percent(share))).unwrap_or_default();
                let facts = [
                    ("suggested", case.suggestion.clone().map(|name| name + &sure)),
                    ("value", case.value.clone()),
                    ("by", case.by.as_ref().map(|by| format!("{by}, {}", case.at.format("%b %e %H:%M")))),
                ];
                let sources = if case.sources.is_null() { Vec::new() } else { fields::entries(&case.sources, "text") };
                sources.into_iter().chain(facts.into_iter().filter_map(entry)).collect()
            }
        }
    }
}

pub fn draw(canvas: &mut Canvas, area: Rect, behind: &Behind, now: Timestamp) {
    let (lines, more) = (&behind.lines, if behind.next.is_some() { "+" } else { "" });
    let Some(chosen) = lines.get(behind.cursor) else {
        let inside = canvas.panel(area, Panel::titled(&behind.title));
        return canvas.message(inside, &[if behind.next.is_some() { "Reading…" } else { "There are none." }.into()]);
    };
    let total = behind.total.map_or_else(|| thousands(lines.len() as u64) + more, thousands);
    let [top, bottom] = Layout::vertical([Constraint::Fill(3), Constraint::Fill(2)]).areas(area);
    let corner = Tone::Quiet.of(format!("{} of {total}", thousands(behind.cursor as u64 + 1)));
    let inside = canvas.panel(top, Panel { corner, bottom: behind.commonest.clone(), ..Panel::titled(&behind.title) });
    let (width, height) = (usize::from(inside.width), usize::from(inside.height));
    let first = behind.scroll.follow(behind.cursor, lines.len(), height);
    let shown = &behind.cells[first..lines.len().min(first + height)];
    let indent = shown.iter().map(|(outcome, _)| outcome.width(width / 2)).max().unwrap_or(0);
    for (y, (outcome, about)) in shown.iter().enumerate() {
        let row = outcome.pad(indent).pad(indent + 2).then(about.fit(width.saturating_sub(indent + 2)));
        canvas.choice(inside, y, &row, first + y == behind.cursor);
        canvas.clicks.push((Canvas::line_of(inside, y), Click::Select { row: first + y, column: None }));
    }
    let inside = canvas.panel(bottom, Panel::titled(chosen.name()));
    canvas.scrolled(inside, &fields::rows(&chosen.entries(now), inside.width.into()), &behind.detail);
    canvas.clicks.push((bottom, Click::Detail));
}
