//! `db.table(…)`.

use serde::Deserialize;

use super::ScriptRun;
use crate::domain::error::{Error, Result};
use crate::domain::ids::RowId;
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::tables::filter::{Filter, Op, Sort};
use crate::engine::tables::{self, Listing, Mirror};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Request {
    table: String,
    id: Option<Json>,
    #[serde(default)]
    values: Json,
    #[serde(rename = "where")]
    filter: Option<Json>,
    order_by: Option<Json>,
    limit: Option<usize>,
}

impl ScriptRun {
    pub(super) fn rows(&self, mirror: &mut Mirror, op: &str, args: &Json) -> Result<Json> {
        let Request { table, id, values, filter, order_by, limit } =
            super::run::arguments(args, op, "where, orderBy, limit")?;
        let id = || -> Result<RowId> { id.as_ref().map_or("undefined".into(), Json::text).parse() };
        let filter = filter.map(condition).transpose()?.flatten();
        let sort = order_by.map(|order| match order {
            Json::String(field) => Ok(Sort { field, descending: false }),
            order => order.to().map_err(|error| error.at("orderBy")),
        });
        let listing = Listing { filter, sort: sort.transpose()?, limit };
        if self.is_seeding && op == "insert" {
            self.engine.0.write_lazily(Topic::Data, |db| tables::make_room(db, &table, &values, self.engine.now()))?;
        }
        mirror.step(|mirror| match op {
            "get" => mirror.get(&table, id()?),
            "list" => mirror.list(&table, &listing),
            "count" => mirror.count(&table, listing.filter.clone()).map(Json::from),
            "insert" => mirror.insert(&table, &values),
            "update" => mirror.update(&table, id()?, values.clone()),
            _ => mirror.delete(&table, id()?).map(Json::from),
        })
    }
}

/// A filter, or else the values that fields must equal.
fn condition(given: Json) -> Result<Option<Filter>> {
    let entries = given.as_object().ok_or_else(|| Error::invalid("`where` is an object, as in { status: 'new' }."))?;
    let joins = |key: &str| given.get(key).is_some_and(|value| value.depth() > 0);
    if (entries.contains_key("field") && entries.contains_key("op")) || ["and", "or", "not"].into_iter().any(joins) {
        return given.try_into().map(Some);
    }
    let tests: Vec<Filter> = entries.iter().map(|(field, value)| Filter::test(field, Op::Eq, value.clone())).collect();
    Ok((!tests.is_empty()).then_some(Filter::And(tests)))
}
