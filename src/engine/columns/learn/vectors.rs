//! The encoder's vectors of columns' texts. Each is stored, since it is costly to make, until no column needs it.

use std::collections::HashSet;
use std::ops::ControlFlow;

use crate::domain::error::Result;
use crate::domain::ids::FieldId;
use crate::domain::log::Topic;
use crate::engine::columns::loaded::LoadedColumn;
use crate::engine::handle::Core;
use crate::judge::builtin::{Local, option_texts, text_of};
use crate::store::{Db, RowQuery, vector_key};

/// Vectors are deleted this many at a time, so that nobody waits long.
const BATCH: usize = 512;

/// Each text's stored vector. Those that are missing are made, and stored.
pub fn vectors(core: &Core, judge: &Local, field: FieldId, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
    if !judge.has_encoder() {
        return judge.encode(texts);
    }
    let encoding = judge.encoding_id();
    let key = |i: usize| vector_key(&encoding, texts[i]);
    let (stored, noted): (Vec<_>, _) = core.read(|db| {
        Ok(((0..texts.len()).map(|i| db.vector(key(i))).collect::<Result<_>>()?, db.progress(field)?.encoding))
    })?;
    if noted.as_ref() != Some(&encoding) {
        core.write_lazily(Topic::Judge, |db| db.set_encoding(field, Some(&encoding)))?;
    }
    judge.encode_missing(texts, stored, |places, made| {
        core.write_lazily(Topic::Judge, |db| {
            places.iter().zip(made).try_for_each(|(i, it)| db.save_vector(key(*i), it))
        })
    })
}

/// Deletes the vectors that no column needs. That reads every text, so it waits until there are a tenth more vectors
/// than all columns could need.
pub fn prune_vectors(core: &Core) -> Result<()> {
    let is_due = core.read(|db| Ok(db.vector_count()? * 10 > most_needed(&encoded_columns(core, db)?) * 11))?;
    if is_due { delete_unused_vectors(core) } else { Ok(()) }
}

pub fn delete_unused_vectors(core: &Core) -> Result<()> {
    let unused = core.read(|db| {
        let columns = encoded_columns(core, db)?;
        let mut used = HashSet::new();
        for (loaded, encoding) in &columns {
            used.extend(option_texts(loaded.question()).iter().map(|text| vector_key(encoding, text)));
            db.scan(&loaded.table, RowQuery::default(), None, |row| {
                used.insert(vector_key(encoding, &text_of(&loaded.sources(&row))));
                Ok(ControlFlow::Continue(()))
            })?;
        }
        db.vectors_other_than(&used)
    })?;
    for part in unused.chunks(BATCH) {
        core.write_lazily(Topic::Judge, |db| part.iter().try_for_each(|key| db.delete_vector(key)))?;
    }
    Ok(())
}

/// Each column that has had its texts encoded, with the encoding that it used last.
fn encoded_columns(core: &Core, db: &Db) -> Result<Vec<(LoadedColumn, String)>> {
    let mut columns = Vec::new();
    for field in db.ai_column_ids()? {
        columns.extend(LoadedColumn::load(core, db, field)?.zip(db.progress(field)?.encoding));
    }
    Ok(columns)
}

/// Columns that read the same fields with the same encoding share their rows' vectors.
fn most_needed(columns: &[(LoadedColumn, String)]) -> u64 {
    let (mut seen, mut needed) = (HashSet::new(), 0);
    for (LoadedColumn { table, column, .. }, encoding) in columns {
        needed += column.question.options().len() as u64;
        if seen.insert((table.id, &column.source_fields, encoding)) {
            needed += table.rows;
        }
    }
    needed
}
