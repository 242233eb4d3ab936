//! Adding, editing and deleting a row. The form leaves AI columns out.

use super::{field, grid, table};
use crate::console::app::App;
use crate::console::effects::Part;
use crate::console::widgets::Form;
use crate::domain::error::Result;
use crate::domain::json::{Json, Object};
use crate::domain::table::{Field, Kind, Row, Table};
use crate::engine::tables::{Anchor, DeleteRows, InsertRows, Rows, UpdateRows};

fn plain(table: &Table) -> impl Iterator<Item = &Field> {
    table.fields.iter().filter(|field| field.ai.is_none())
}

/// The row's values as the form holds them. A json field is its text, so that its shape can change too.
fn values(table: &Table, row: Option<&Row>) -> Json {
    let value = |field: &Field| match row.and_then(|row| row.values.get(&field.name)) {
        None | Some(Json::Null) => Json::Null,
        Some(value) if field.kind == Kind::Json => value.to_string().into(),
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
            Kind::Text | Kind::Date | Kind::Json => typed("string"),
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
                result.iter().flat_map(|inserted| &inserted.ids).for_each(|id| grid::jump(app, Anchor::Around(*id)));
                app.end_form(result.err().map(|error| error.message));
            },
        );
        Ok(())
    });
}

pub fn edit(app: &mut App) {
    let Some((table, row)) = table(app).cloned().zip(app.data.grid.row().cloned()) else { return };
    let mut form = form(&table, Some(&row));
    field(app).into_iter().for_each(|field| form.focus_on(&field.name));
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
        app.change(
            Part::Data,
            |session| session.run(update),
            |app, result| {
                app.end_form(result.map_or_else(
                    |error| Some(error.message),
                    |done| (done.affected == 0).then(|| "The row has been deleted.".into()),
                ));
            },
        );
        Ok(())
    });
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
            app.tell(format!("Deleted row {id}."));
        });
    });
}
