//! What becomes of a column's values and suggestions when its options change.

use indexmap::IndexMap;

use super::change::SetColumn;
use crate::domain::answer::question::Question;
use crate::domain::columns::cell::{Cell, CellStatus};
use crate::domain::error::{Error, Result};
use crate::domain::ids::RowId;
use crate::domain::tables::table::{Field, Table};
use crate::domain::tables::tags;
use crate::domain::text::words;
use crate::engine::{Context, tables};
use crate::store::Db;

impl SetColumn {
    /// What a value becomes, if anything is left of it, and whether it loses something. A set of tags keeps those that
    /// stay. An option becomes a set of one, and a set of one an option.
    fn carried(&self, value: &str, old: &Question, new: &Question) -> (Option<String>, bool) {
        let before = old.options_in(value);
        let renamed = before.iter().map(|option| self.rename(option));
        let kept: Vec<&str> = renamed.filter(|option| new.options().contains_key(*option)).collect();
        match kept[..] {
            [] if !old.is_tags() => (None, true),
            _ if new.is_tags() => (Some(tags::label(&kept)), kept.len() < before.len()),
            [only] if before.len() == 1 => (Some(only.to_owned()), false),
            _ => (None, true),
        }
    }

    /// Renames values and suggestions, and takes out what is no longer an option. Returns how many cells lose something.
    pub(super) fn carry_values_over(
        &self,
        cx: &Context,
        db: &Db,
        (table, field): (&Table, &Field),
        old: &Question,
        new: &Question,
    ) -> Result<u64> {
        let (mut changes, mut lost, mut emptied) = (IndexMap::new(), Vec::new(), 0);
        for (value, cells) in db.distinct_values(table.id, field.id, table.rows as usize)? {
            let (carried, is_loss) = self.carried(&value, old, new);
            if is_loss {
                emptied += cells;
                lost.push(old.words(&value));
            }
            if carried.as_ref() != Some(&value) {
                changes.insert(value, carried);
            }
        }
        if !cx.actor.is_person() {
            db.each_cell(field.id, CellStatus::Manual, |cell| {
                let row = tables::existing_row(db, table, cell.row_id)?;
                match row.get(table, field.id).filter(|value| cell.by_person && changes.contains_key(*value)) {
                    Some(value) => Err(Error::forbidden(format!(
                        "A person chose '{}' in row {}, and an agent cannot rename or remove that. Ask a person to.",
                        old.words(value),
                        row.id
                    ))),
                    None => Ok(()),
                }
            })?;
        }
        if emptied > 0 && !self.confirm {
            return Err(Error::conflict(format!(
                "This would {} {}, people's own included, that hold: {}. To keep them, rename those options \
                 (--rename OLD=NEW); to go on, confirm (--yes).",
                if old.is_tags() && new.is_tags() { "take tags off" } else { "empty" },
                words::count(emptied, "cell"),
                words::some_of(&lost)
            ))
            .with("emptied", emptied));
        }
        for (value, _) in changes.iter().filter(|(_, carried)| carried.is_none()) {
            db.reset_cells_holding(table.id, field.id, value, cx.now())?;
        }
        db.replace_values(table.id, field.id, &Vec::from_iter(changes))?;
        if !self.renames.is_empty() {
            cx.wrote(db, table.id, RowId(0)..=RowId(i64::MAX))?;
            self.rename_answers(db, field, old)?;
        }
        Ok(emptied)
    }

    fn rename_answers(&self, db: &Db, field: &Field, old: &Question) -> Result<()> {
        let renamed = |label: &str| match old.is_tags() {
            true => tags::label(tags::of(label).iter().map(|tag| self.rename(tag))),
            false => self.rename(label).to_owned(),
        };
        let mut renames = self.renames.clone();
        if old.is_tags() {
            renames.extend(db.stored_answers(field.id)?.into_iter().map(|label| (label.clone(), renamed(&label))));
        }
        db.rename_frozen(field.id, &renames)?;
        db.rename_outside_answers(field.id, &renames)?;
        let rename_in = |mut cell: Cell| {
            cell.suggestion = cell.suggestion.as_deref().map(renamed);
            let mut seen: Vec<String> = cell.suggestion.iter().flat_map(|label| old.options_in(label)).collect();
            for (name, share) in std::mem::take(&mut cell.runners_up) {
                let name = self.rename(&name).to_owned();
                if !seen.contains(&name) {
                    seen.push(name.clone());
                    cell.runners_up.push((name, share));
                }
            }
            db.save_cell(field.id, &Cell { revision: cell.revision + 1, ..cell }, None)
        };
        let answered = [CellStatus::Auto, CellStatus::Review, CellStatus::Manual];
        answered.into_iter().try_for_each(|status| db.each_cell(field.id, status, rename_in))
    }
}
