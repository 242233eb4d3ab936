//! Turns a filter into SQL. Names become column numbers and values become parameters.

use rusqlite::Connection;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::Value;

use super::priority::IS_NOT_SPOT_CHECK;
use crate::domain::error::{Error, Result};
use crate::domain::json::{Json, Step};
use crate::domain::limits;
use crate::domain::tables::filter::{Filter, Op};
use crate::domain::tables::notation::{Figure, figure};
use crate::domain::tables::table::{CREATED_AT, Field, ID, Kind, Located, Table, UPDATED_AT};
use crate::domain::tables::tags;
use crate::domain::text::words;

pub(super) fn register_functions(connection: &Connection) -> rusqlite::Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    let on_text = |f: fn(&str) -> String, call: &Context| Ok(call.get_raw(0).as_str_or_null()?.map(f));
    connection.create_scalar_function("fold", 1, flags, move |call| on_text(str::to_lowercase, call))?;
    // The second argument says whether a text that is two numbers, by its decimal mark, stops the query.
    connection.create_scalar_function("figure", 2, flags, |call| {
        let Ok(text) = call.get_raw(0).as_str() else { return Ok(Value::Null) };
        let plain = match figure(text) {
            Some(Figure::Ambiguous(_)) if call.get(1)? => {
                return Err(rusqlite::Error::UserFunctionError(format!("{AMBIGUOUS}{text}").into()));
            }
            Some(Figure::Clear(plain) | Figure::Ambiguous(plain)) => plain,
            None => return Ok(Value::Null),
        };
        Ok(plain.parse().map(Value::Integer).or_else(|_| plain.parse().map(Value::Real)).unwrap_or(Value::Null))
    })?;
    connection.create_scalar_function("canonical", 1, flags, move |call| on_text(canonical, call))?;
    Ok(())
}

/// SQLite passes on only the text of a function's error. This starts the text of `figure`'s.
const AMBIGUOUS: &str = "ambiguous figure: ";

/// What to tell the user, if this is `figure`'s error.
pub(super) fn ambiguity(cause: &rusqlite::Error) -> Option<Error> {
    let text = cause.to_string();
    Some(Error::invalid(format!(
        "The field is text, and its value '{}' is another number under each decimal mark. Make it a number first: \
         loupe fields set TABLE FIELD --kind number --decimal point (or comma).",
        text.strip_prefix(AMBIGUOUS)?
    )))
}

/// The expression for a field, or for a value inside one. The path is written in hex, so that no key is read as SQL.
pub(super) fn located(Located { field, path, .. }: &Located) -> String {
    let id = field.id;
    if path.is_empty() {
        return format!("f{id}");
    }
    let step = |step: &Step| match step {
        Step::Index(index) => format!("[{index}]"),
        Step::Key(key) => format!(".{}", Json::from(key.as_str())),
    };
    let path = words::hex(format!("${}", path.iter().map(step).collect::<String>()).as_bytes());
    let path = format!("CAST(x'{path}' AS TEXT)");
    format!(
        "(CASE WHEN json_valid(f{id}) THEN
           iif(json_type(f{id}, {path}) IN ('text', 'null'), f{id} ->> {path}, f{id} -> {path}) END)"
    )
}

fn canonical(text: &str) -> String {
    text.parse::<Json>().map_or_else(|_| text.to_owned(), |value| value.canonical())
}

/// Which rows of a table are meant.
#[derive(Clone, Copy, Debug, Default)]
pub struct Selection<'a> {
    pub filter: Option<&'a Filter>,
    /// Text that some field, or some suggestion, must contain.
    pub search: Option<&'a str>,
    /// A suggested option counts as its cell's value, in the filter and the order. The cell is still an empty one.
    pub as_shown: bool,
}

/// A SQL condition under construction, with its parameters.
pub(super) struct Sql<'a> {
    table: &'a Table,
    as_shown: bool,
    pub values: Vec<Value>,
}

impl<'a> Sql<'a> {
    pub fn new(table: &'a Table) -> Self {
        Self { table, as_shown: false, values: Vec::new() }
    }

    pub fn bind(&mut self, value: impl Into<Value>) -> String {
        self.values.push(value.into());
        format!("?{}", self.values.len())
    }

    pub fn selection(&mut self, selection: Selection) -> Result<String> {
        self.as_shown = selection.as_shown;
        let mut conditions = vec![selection.filter.map_or(Ok("1".into()), |filter| self.filter(filter))?];
        limits::check_count("tests in a filter", self.values.len(), limits::IDS)?;
        if let Some(search) = selection.search {
            let text = self.bind(search.to_lowercase());
            let in_field = |field: &Field| format!("instr(fold({}), {text})", shown(field));
            conditions.push(join(&self.table.fields.iter().map(in_field).collect::<Vec<_>>(), "OR"));
        }
        Ok(join(&conditions, "AND"))
    }

    /// An expression that orders rows by a field, and is never NULL. Texts that are numbers go by number, before the
    /// others.
    pub fn sort_key(&self, name: &str) -> Result<String> {
        let (column, field) = self.column(name, self.as_shown)?;
        if field.kind == Kind::Text {
            return Ok(format!("coalesce(figure({column}, 0), {column}, -9e999) COLLATE NOCASE"));
        }
        Ok(format!("coalesce({}, -9e999) COLLATE NOCASE", ordered(&column, field.kind)))
    }

    fn filter(&mut self, filter: &Filter) -> Result<String> {
        let mut each =
            |filters: &[Filter]| filters.iter().map(|filter| self.filter(filter)).collect::<Result<Vec<_>>>();
        match filter {
            Filter::And(all) => Ok(join(&each(all)?, "AND")),
            Filter::Or(any) => Ok(join(&each(any)?, "OR")),
            // A test on an empty cell is NULL, which has to count as false.
            Filter::Not(inner) => Ok(format!("(({}) IS NOT TRUE)", self.filter(inner)?)),
            Filter::Test { field, op, value } => self.test(field, *op, value),
        }
    }

    fn column(&self, name: &str, as_shown: bool) -> Result<(String, Field)> {
        let system = |column: String, kind: Kind| Ok((column, Field { name: name.into(), kind, ..Field::default() }));
        let time = |column: &str| format!("strftime('%Y-%m-%dT%H:%M:%fZ', {column} / 1000.0, 'unixepoch')");
        match name {
            ID => system("_id".into(), Kind::Relation),
            "id" if self.table.field(name).is_err() => system("_id".into(), Kind::Relation),
            CREATED_AT => system(time("_created"), Kind::Date),
            UPDATED_AT => system(time("_updated"), Kind::Date),
            _ => {
                let found = self.table.locate(name)?;
                let field = found.field;
                if !found.path.is_empty() {
                    return system(located(&found), Kind::Text);
                }
                let is_suggested = as_shown && matches!(field.kind, Kind::Select | Kind::Tags);
                let column = if is_suggested { shown(field) } else { located(&found) };
                Ok((column, Field { required: false, ai: None, ..field.clone() }))
            }
        }
    }

    /// One tag asks whether the row has it. A list asks for exactly that set, under `in` for any of them, and under
    /// `contains` for all of them.
    fn test_tags(&mut self, column: &str, field: &Field, op: Op, value: &Json) -> Result<String> {
        let label = field.store(value)?.unwrap_or_else(|| tags::NONE.into());
        let (count, wanted) = (tags::of(&label).len(), self.bind(label));
        let shared = format!(
            "(SELECT count(*) FROM json_each({column}) WHERE value IN (SELECT value FROM json_each({wanted})))"
        );
        let matches = match op {
            Op::In => format!("{shared} > 0"),
            Op::Contains => format!("{shared} = {count}"),
            _ if value.as_array().is_some() || count != 1 => format!("{column} IS {wanted}"),
            _ => format!("{shared} = 1"),
        };
        Ok(format!("({}({matches}))", if op == Op::Neq { "NOT " } else { "" }))
    }

    fn test(&mut self, name: &str, op: Op, value: &Json) -> Result<String> {
        let (mut column, field) = self.column(name, self.as_shown && !matches!(op, Op::IsNull | Op::IsNotNull))?;
        if field.kind == Kind::Tags && matches!(op, Op::Eq | Op::Neq | Op::In | Op::Contains) && !value.is_null() {
            return self.test_tags(&column, &field, op, value);
        }
        // A day with no time stands for the whole of that day.
        let is_day = |value: &Json| field.store(value).is_ok_and(|stored| stored.is_some_and(|text| text.len() == 10));
        if field.kind == Kind::Date && value.as_array().unwrap_or(std::slice::from_ref(value)).iter().all(is_day) {
            column = format!("substr({column}, 1, 10)");
        }
        let exact = matches!(field.kind, Kind::Number | Kind::Json);
        let identity = if exact { format!("canonical({column})") } else { column.clone() };
        let stored = |value: &Json| match field.store(value) {
            // No cell holds a name that is not an option, and that is an answer, not a mistake.
            Err(_) if field.kind == Kind::Select => Ok(Some(value.text())),
            stored => stored,
        };
        let identify = |value: &Json| Ok(stored(value)?.map(|text| if exact { canonical(&text) } else { text }));
        let mut compare = |sign: &str| {
            let bound = self.bind(stored(value)?);
            if field.kind == Kind::Text && figure(&value.text()).is_some() {
                // A word is neither above nor below a number. What starts with a digit, as a date does, goes by text.
                let is_compared = if value.as_str().is_some() { "1".into() } else { format!("{column} GLOB '[0-9]*'") };
                let by_text = format!("{is_compared} AND {column} {sign} {bound}");
                return Ok(format!("coalesce(figure({column}, 1) {sign} figure({bound}, 1), {by_text})"));
            }
            Ok(format!("{} {sign} {}", ordered(&column, field.kind), ordered(&bound, field.kind)))
        };
        match op {
            Op::Gt => compare(">"),
            Op::Gte => compare(">="),
            Op::Lt => compare("<"),
            Op::Lte => compare("<="),
            Op::Eq => Ok(format!("{identity} IS {}", self.bind(identify(value)?))),
            Op::Neq => Ok(format!("{identity} IS NOT {}", self.bind(identify(value)?))),
            Op::In => {
                let listed =
                    value.as_array().ok_or_else(|| Error::invalid("The op `in` takes a list as its value."))?;
                limits::check_count("values in an `in`", listed.len(), limits::IDS)?;
                let listed = listed.iter().map(identify).collect::<Result<Vec<_>>>()?;
                let or_empty = if listed.contains(&None) { format!("OR {column} IS NULL") } else { String::new() };
                let list = self.bind(listed.into_iter().collect::<Json>().to_string());
                Ok(format!("({identity} IN (SELECT value FROM json_each({list})) {or_empty})"))
            }
            Op::Contains | Op::StartsWith => {
                let found = if op == Op::Contains { "> 0" } else { "= 1" };
                Ok(format!("instr(fold(CAST({column} AS TEXT)), {}) {found}", self.bind(value.text().to_lowercase())))
            }
            Op::IsNull => Ok(format!("{column} IS NULL")),
            Op::IsNotNull => Ok(format!("{column} IS NOT NULL")),
        }
    }
}

/// The field's value, or else the suggestion that waits in it. A spot check's is not given away.
fn shown(field: &Field) -> String {
    match (field.id, &field.ai) {
        (id, None) => format!("f{id}"),
        (id, Some(_)) => format!(
            "coalesce(f{id}, (SELECT suggestion FROM cells
                 WHERE field_id = {id} AND row_id = _id AND status = 'review' AND {IS_NOT_SPOT_CHECK}))"
        ),
    }
}

fn ordered(expression: &str, kind: Kind) -> String {
    match kind {
        _ if expression == "_id" => expression.into(),
        Kind::Number | Kind::Relation => format!("CAST({expression} AS NUMERIC)"),
        Kind::Date => format!("unixepoch({expression}, 'subsec')"),
        _ => expression.into(),
    }
}

/// Joins as a balanced tree, since SQLite limits an expression's depth. An empty list matches nothing.
fn join(conditions: &[String], with: &str) -> String {
    match conditions {
        [] => "0".into(),
        [only] => only.clone(),
        _ => {
            let (left, right) = conditions.split_at(conditions.len() / 2);
            format!("({} {with} {})", join(left, with), join(right, with))
        }
    }
}
