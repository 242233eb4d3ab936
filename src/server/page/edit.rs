//! The form for an item's input. It saves the reviewer's draft, the same one that the console keeps.

use indexmap::IndexSet;
use maud::{Markup, html};

use super::item::{self, working_input};
use super::parts::{self, line, text};
use super::{Reply, Visit};
use crate::domain::error::Result;
use crate::domain::ids::ItemId;
use crate::domain::json::{Json, Path, Step, layout};
use crate::domain::queue::form::{self, Input, typed_form};
use crate::domain::queue::item::{Draft, Item};
use crate::domain::queue::proposal::Status;
use crate::domain::queue::schema::Schema;
use crate::domain::text::safe;
use crate::engine::Session;
use crate::engine::queue::{SaveDraft, ShowItem};

struct Form {
    item: Item,
    draft: Draft,
    schema: Option<Schema>,
    locked: Vec<String>,
}

/// A field's name is its path as JSON, so that no key can pose as another.
fn name(path: &Path) -> String {
    Json::of(path).map(|path| path.to_string()).unwrap_or_default()
}

/// What a browser sends back for a text that nobody has touched.
fn as_sent(value: Option<&Json>) -> String {
    typed_form(value).replace("\r\n", "\n").replace('\r', "\n").replace('\0', "\u{fffd}")
}

fn options(input: &Input) -> Option<Vec<Json>> {
    match input {
        Input::Choice(options) => Some(options.clone()),
        Input::Toggle => Some(vec![true.into(), false.into()]),
        _ => None,
    }
}

impl Form {
    fn load(visit: &Visit, session: &Session) -> Result<Self> {
        let item = session.run(ShowItem { id: ItemId(visit.id) })?;
        let method = visit.engine.manifest().method(&item.method_id).ok();
        let locked = method.as_ref().map(|method| method.locked_fields(item.subject.as_ref())).unwrap_or_default();
        let draft = item.draft.clone().unwrap_or_else(|| working_input(&item).clone().into());
        Ok(Self { item, draft, schema: method.and_then(|method| method.schema.clone()), locked })
    }

    fn paths(&self) -> Vec<Path> {
        let mut paths = Vec::new();
        form::paths(&self.draft.input, Path::default(), self.schema.as_ref(), &mut paths);
        paths
    }

    fn input(&self, path: &Path) -> Input {
        Input::of(path, self.draft.input.at(&path.0), self.schema.as_ref())
    }

    /// Only a field that was touched changes, so that every other keeps its exact value.
    fn take(&mut self, path: &Path, sent: &str) {
        let (input, original) = (self.input(path), self.item.proposed.at(&path.0));
        let is_entry = matches!(path.0.last(), Some(Step::Index(_)));
        let value = match (options(&input), input.parse(sent)) {
            (Some(_), _) if sent.is_empty() => return,
            (Some(_), _) => sent.parse().ok(),
            _ if sent == as_sent(self.draft.input.at(&path.0)) => return,
            _ if sent == as_sent(original) && !is_entry => original.cloned(),
            (_, Ok(value)) => Some(value),
            _ if sent.is_empty() && form::is_nullable(path, self.schema.as_ref()) => Some(Json::Null),
            _ => return self.draft.unparsed.push((path.clone(), sent.into())),
        };
        self.draft.input.put(&path.0, value);
    }

    fn add_entry(&mut self, list: &Path) {
        let mut items = self.draft.input.at(&list.0).and_then(Json::as_array).unwrap_or_default().to_vec();
        let like = items.last().or_else(|| self.item.proposed.at(&list.index(0).0));
        items.push(form::blank(like, &list.index(items.len()), self.schema.as_ref()));
        self.draft.input.put(&list.0, Some(Json::Array(items)));
    }

    /// Each list that can be edited, with its length.
    fn lists(&self) -> Vec<(Path, usize)> {
        let open = self.paths().into_iter().filter(|path| !form::is_locked(path, &self.locked));
        let places: IndexSet<Path> =
            open.flat_map(|path| (0..=path.0.len()).map(move |n| Path(path.0[..n].to_vec()))).collect();
        let length = |path: &Path| match self.draft.input.at(&path.0) {
            None | Some(Json::Null) => (self.schema.as_ref()?.type_at(path) == Some("array")).then_some(0),
            Some(value) => value.as_array().map(<[Json]>::len),
        };
        places.into_iter().filter_map(|path| length(&path).map(|length| (path, length))).collect()
    }

    fn problems(&self) -> Vec<(Path, String)> {
        let typed = self
            .draft
            .unparsed
            .iter()
            .filter_map(|(path, text)| Some((path.clone(), self.input(path).parse(text).err()?)));
        typed
            .chain(self.schema.iter().flat_map(|schema| schema.problems(&schema.with_defaults(&self.draft.input))))
            .collect()
    }

    fn field(&self, id: &str, path: &Path, problem: Option<&String>) -> Markup {
        let (value, input, name) = (self.draft.input.at(&path.0), self.input(path), name(path));
        let keyword = |word: &str| self.schema.as_ref()?.keyword(path, word);
        let unparsed = self.draft.unparsed.iter().find(|(at, _)| at == path);
        let typed = unparsed.map_or_else(|| typed_form(value), |(_, text)| text.clone());
        let (help, invalid) = (format!("{id}-help"), problem.map(|_| "true"));
        html! {
            label for=(id) { (line(&layout::label(path, "input"))) }
            @if form::is_locked(path, &self.locked) {
                input id=(id) value=(safe::line(&typed)) readonly aria-describedby=(help);
            } @else if let Some(options) = options(&input) {
                select id=(id) name=(name) aria-describedby=(help) aria-invalid=[invalid] {
                    @if value.is_none_or(|value| !options.contains(value)) {
                        option value="" { (safe::line(&value.map(layout::shown).or(keyword("default").map(|it| format!("{} (default)", it.text()))).unwrap_or("(not set)".into()))) }
                    }
                    @for option in &options {
                        option value=(option) selected[Some(option) == value] { (safe::line(&layout::shown(option))) }
                    }
                }
            } @else if input == Input::Number {
                input id=(id) name=(name) value=(typed) inputmode="decimal" autocomplete="off" aria-describedby=(help) aria-invalid=[invalid];
            } @else {
                // A browser drops the line break that follows the tag.
                textarea id=(id) name=(name) dir="auto" rows=((typed.len() / 40 + typed.lines().count()).clamp(1, 14))
                    aria-describedby=(help) aria-invalid=[invalid] { "\n" (typed) }
            }
            p.help id=(help) {
                @if let Some(problem) = problem { strong { (text(problem)) } " " }
                @if form::is_locked(path, &self.locked) { "This is the subject, so it cannot be edited. " }
                @if let Some(description) = keyword("description") { (text(&description.text())) " " }
                @if safe::glyphs(&typed).any(|glyph| glyph.is_mark() && !glyph.ends_line()) { "It has hidden characters: " (text(&typed)) }
            }
        }
    }

    fn view(&self, visit: &Visit) -> Markup {
        let (title, paths, problems) = (item::title(visit, &self.item), self.paths(), self.problems());
        parts::document(
            &format!("Edit {title}"),
            Some(visit),
            &item::version(visit, &self.item),
            html! {
                a.back href={ "/items/" (self.item.id) } { "Item" }
                h1 data-claim={ "/items/" (self.item.id) "/claim" } { (line(&title)) }
                @if !problems.is_empty() { p.note.bad role="alert" { (text(&Schema::listed(&problems))) } }
                (item::context(&self.item))
                h2 { "Your edit" }
                form #edit method="post" novalidate {
                    (parts::key(visit))
                    @for (i, path) in paths.iter().enumerate() {
                        (self.field(&format!("field-{i}"), path, problems.iter().find(|(at, _)| at == path).map(|(_, why)| why)))
                    }
                    // Enter presses a form's first button.
                    .bar { button.main { "See the changes" } }
                    @for (list, length) in self.lists() { p {
                        button.link name="add" value=(name(&list)) { "Add to " (line(&layout::label(&list, "input"))) }
                        @for entry in (0..length).map(|i| list.index(i)) {
                            button.link name="remove" value=(name(&entry)) { "Remove " (line(&entry.to_string())) }
                        }
                    } }
                }
            },
        )
    }
}

pub fn show(visit: &Visit, session: &Session) -> Result<Reply> {
    let form = Form::load(visit, session)?;
    Ok(match form.item.status == Status::Pending && item::is_reviewer(visit) {
        true => Reply::Page(form.view(visit)),
        false => Reply::GoTo(format!("/items/{}", form.item.id)),
    })
}

pub fn save(visit: &Visit, session: &Session) -> Result<Reply> {
    let mut form = Form::load(visit, session)?;
    form.draft.unparsed.clear();
    for path in form.paths() {
        if let Some(sent) = visit.fields.get(&name(&path)).filter(|_| !form::is_locked(&path, &form.locked)) {
            form.take(&path, sent);
        }
    }
    let [added, removed] = ["add", "remove"].map(|button| visit.fields.get(button));
    for (list, length) in form.lists() {
        if added == Some(&name(&list)) {
            form.add_entry(&list);
        }
        if let Some(entry) = (0..length).map(|i| list.index(i)).find(|entry| removed == Some(&name(entry))) {
            form.draft.input.put(&entry.0, None);
            form.draft.unparsed.retain(|(path, _)| !path.0.starts_with(&list.0));
        }
    }
    let (id, is_done) = (form.item.id, added.or(removed).is_none() && form.problems().is_empty());
    let is_changed = form.draft.input != *form.item.current_input() || !form.draft.unparsed.is_empty();
    session.run(SaveDraft { id, draft: is_changed.then_some(form.draft) })?;
    Ok(Reply::GoTo(format!("/items/{id}{}", if is_done { "" } else { "/edit" })))
}
