//! Adding, editing and deleting a row. The form leaves AI columns out.

use super::{State, field, grid, table};
use crate::console::app::{App, Screen};
use crate::console::effects::Part;
use crate::console::paint::Tone;
use crate::console::undo::Step;
use crate::console::widgets::Form;
use crate::domain::error::{Error, Result};
use crate::domain::ids::FieldId;
use crate::domain::json::{Json, Object};
use crate::domain::tables::table::{Field, Kind, Row, Table};
use crate::domain::tables::tags;
use crate::engine::Session;
use crate::engine::tables::{Anchor, DeleteRows, InsertRows, Rows, ShowRow, UpdateRows};

fn plain(table: &Table) -> impl Iterator<Item = &Field> {
    table.fields.iter().filter(|field| field.ai.is_none())
}

/// The row's values as the form holds them. A json field is its text, so that its shape can change too.
fn values(table: &Table, row: Option<&Row>) -> Json {
    let value = |field: &Field| match row.and_then(|row| row.values.get(&field.name)) {
        None | Some(Json::Null) => Json::Null,
        Some(value) if field.kind == Kind::Json => value.to_string().into(),
        Some(value) if field.kind == Kind::Tags => tags::joined(&value.text()).into(),
        Some(value) => value.clone(),
    };
    Json::Object(plain(table).map(|field| (field.name.clone(), value(field))).collect())
}

fn form(table: &Table, row: Option<&Row>) -> Form {
    let property = |field: &Field| {
        let typed = |name: &str| ("type", Json::from_iter([name, "null"]));
        let keyword = match field.kind {
            Kind::Select => {
                ("enum", field.options.iter().map(|option| Json::from(option.as_str())).chain([Json::Null]).collect())
            }
            Kind::Number | Kind::Relation => typed("number"),
            Kind::Boolean => typed("boolean"),
            Kind::Text | Kind::Date | Kind::Json | Kind::Tags => typed("string"),
        };
        (field.name.clone(), Json::object([keyword]))
    };
    let schema = Json::object([("properties", Json::Object(plain(table).map(property).collect()))]);
    Form::new(values(table, row), None, schema.try_into().ok(), Vec::new())
}

/// The values that differ from `before`, as the engine takes them.
fn changed(table: &Table, before: &Json, typed: &Json) -> Result<Json> {
    let mut set = Object::new();
    for field in plain(table) {
        let value = typed.get(&field.name).unwrap_or(&Json::Null);
        let stored = match value.as_str() {
            _ if Some(value) == before.get(&field.name) => continue,
            Some("") => Json::Null,
            Some(text) if field.kind == Kind::Json => {
                text.parse().map_err(|error: crate::Error| error.at(&field.name))?
            }
            // Enter, pressed in the hope of saving.
            Some(text) if !before.get(&field.name).is_some_and(|old| old.text().ends_with('\n')) => {
                Some(text.trim_end_matches('\n')).filter(|text| !text.is_empty()).into()
            }
            _ => value.clone(),
        };
        set.insert(field.name.clone(), stored);
    }
    Ok(Json::Object(set))
}

pub fn add(app: &mut App) {
    let Some(table) = table(app).cloned() else { return };
    app.form(&format!("New row in {}", table.name), form(&table, None), move |app, typed| {
        let insert = InsertRows { table: table.name.clone(), values: changed(&table, &values(&table, None), &typed)? };
        app.change(
            Part::Data,
            |session| session.run(insert),
            |app, result| {
                for id in result.iter().flat_map(|inserted| &inserted.ids) {
                    grid::jump(app, Anchor::Around(*id));
                    app.no_undo("Adding a row");
                }
                app.end_form(result.err().map(|error| error.message));
            },
        );
        Ok(())
    });
}

pub fn edit(app: &mut App) {
    let Some((table, row)) = table(app).cloned().zip(app.data.grid.row().cloned()) else { return };
    let mut form = form(&table, Some(&row));
    if let Some(field) = field(app) {
        form.focus_on(&field.name);
    }
    app.form(&format!("{} · row {}", table.name, row.id), form, move |app, typed| {
        let before = values(&table, Some(&row));
        let set = changed(&table, &before, &typed)?;
        // A colleague's change to another field, or the judge's to an AI cell, is no reason to refuse this one.
        let now = app.data.grid.row().filter(|now| now.id == row.id);
        let is_untouched = |now: &&Row| {
            set.as_object().into_iter().flatten().all(|(name, _)| now.values.get(name) == row.values.get(name))
        };
        let revision = Some(now.filter(is_untouched).unwrap_or(&row).revision);
        let update = UpdateRows { table: table.name.clone(), rows: Rows::Ids(vec![row.id]), set, revision };
        let (field, before) = (app.data.field, row.clone());
        let job = move |session: &Session| {
            let show = ShowRow { table: update.table.clone(), id: before.id };
            let written =
                update.set.as_object().into_iter().flatten().map(|(name, _)| name.clone()).collect::<Vec<_>>();
            if session.run(update)?.affected == 0 {
                return Err(Error::not_found("The row has been deleted."));
            }
            let after = session.run(show.clone())?;
            let of =
                |row: &Row| Json::object(written.iter().map(|name| (&**name, row.values.get(name).cloned().into())));
            Ok(RowEdit { row: show, field, before: of(&before), after: of(&after) })
        };
        app.change(Part::Data, job, |app, result| {
            app.end_form(result.as_ref().err().map(|error| error.message.clone()));
            if let Ok(edit) = result {
                app.tell(Tone::Good.of(format!("✓ Saved row {}", edit.row.id)).then(app.undo_hint()));
                app.undo.steps.push(Step::RowEdit(edit));
            }
        });
        Ok(())
    });
}

/// The fields that an edit wrote, with their values before and after it.
pub struct RowEdit {
    row: ShowRow,
    field: FieldId,
    before: Json,
    after: Json,
}

impl RowEdit {
    /// It is refused if anyone has written to those fields since.
    pub fn undo(self, app: &mut App) {
        let Self { row, field, before, after } = self;
        let (table, id) = (row.table.clone(), row.id);
        let job = move |session: &Session| {
            let now = session.run(row.clone())?;
            if after.as_object().into_iter().flatten().any(|(name, value)| now.values.get(name) != Some(value)) {
                return Err(Error::conflict(format!("Row {id} has changed since your edit, so that stays.")));
            }
            session.run(UpdateRows {
                table: row.table,
                rows: Rows::Ids(vec![id]),
                set: before,
                revision: Some(now.revision),
            })
        };
        app.change(Part::Data, job, move |app, result| {
            if let Err(error) = result {
                return app.fail(&error);
            }
            if super::table(app).is_none_or(|shown| shown.name != table) {
                app.data = State::named(&app.workspace, &table, "");
            }
            (app.data.field, app.data.triage) = (field, None);
            app.go(Screen::Data);
            grid::jump(app, Anchor::Around(id));
            app.tell(format!("Undone: row {id} is as it was."));
        });
    }
}

pub fn delete(app: &mut App) {
    let Some((table, id)) = table(app).map(|table| table.name.clone()).zip(app.data.grid.row().map(|row| row.id))
    else {
        return;
    };
    app.confirm("Delete the row", format!("Row {id} of {table} is deleted for good."), "delete", move |app| {
        app.perform(Part::Data, DeleteRows { table, rows: Rows::Ids(vec![id]) }, move |app, _| {
            let grid = &mut app.data.grid;
            let at = grid.position().unwrap_or(0);
            grid.window.rows.retain(|row| row.id != id);
            grid.current = grid.row().or(grid.window.rows.get(at)).or(grid.window.rows.last()).map(|row| row.id);
            app.no_undo("Deleting a row");
            app.tell(format!("Deleted row {id}."));
        });
    });
}

pub fn forget(app: &mut App) {
    if let Some((table, id)) = table(app).map(|table| table.name.clone()).zip(app.data.grid.row().map(|row| row.id)) {
        let row = crate::engine::team::Forget { table: Some(table), ids: vec![id], ..Default::default() };
        crate::console::team::forget(app, Part::Data, row);
    }
}
