//! An agent cannot lift `advisory` or replace a person's value. Removing the column or its table would do both, so
//! that takes an admin's card, whether the guardrail is on or off.

use crate::domain::error::Result;
use crate::domain::guardrail::risk::Risk;
use crate::domain::json::Json;
use crate::domain::tables::table::Field;
use crate::domain::text::words;
use crate::store::Db;

/// The risk of removing `fields`.
pub fn when_removed<'a>(db: &Db, risk: Risk, fields: impl IntoIterator<Item = &'a Field>) -> Result<Risk> {
    let mut losses = Vec::new();
    for field in fields.into_iter().filter(|field| field.ai.is_some()) {
        losses.extend(advisory_rule(field));
        let values = db.cells_set_by_people(field.id)?;
        if values > 0 {
            losses.push(format!("{} that people set in '{}'", words::count(values, "value"), field.name));
        }
    }
    Ok(for_a_person(risk, "This removes", &losses))
}

/// The risk of renaming the table of `fields`. The values stay, but a new table can take the name without the rule.
pub fn when_renamed(risk: Risk, fields: &[Field]) -> Risk {
    let rules: Vec<String> = fields.iter().filter_map(advisory_rule).collect();
    for_a_person(risk, "A new table could take this name without", &rules)
}

fn advisory_rule(field: &Field) -> Option<String> {
    field.ai.as_ref().filter(|column| column.advisory).map(|_| format!("the advisory rule of '{}'", field.name))
}

fn for_a_person(risk: Risk, lead: &str, losses: &[String]) -> Risk {
    if losses.is_empty() {
        return risk;
    }
    let why = format!("{lead} {}. Only a person can allow that.", losses.join(", and "));
    // An allowance covers the losses that its card named, and not values that people set afterwards.
    Risk { bound: Json::Array(vec![risk.bound, why.as_str().into()]), takes_a_person: Some(why), ..risk }
}
