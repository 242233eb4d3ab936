//! A method's JSON Schema: checks inputs, fills their defaults, and describes their fields to the form.

use std::collections::HashSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::error::{Error, Result};
use crate::domain::json::{Json, Path, Step};
use crate::domain::limits;
use crate::domain::text::words;

/// Past this many values inside the defaults of one input, a default gets no defaults of its own.
const VALUES_IN_DEFAULTS: usize = 10_000;

/// A compiled JSON Schema. In JSON it is the schema document.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(into = "Json", try_from = "Json")]
pub struct Schema {
    document: Arc<Json>,
    validator: Arc<jsonschema::Validator>,
}

impl Schema {
    /// The JSON Schema itself.
    pub fn document(&self) -> &Json {
        &self.document
    }

    /// The input with the schema's defaults wherever it lacks a field.
    pub(crate) fn with_defaults(&self, input: &Json) -> Json {
        let mut filled = input.clone();
        self.fill(&mut filled, &Path::default(), false, &mut 0);
        filled
    }

    /// `in_defaults` counts the values that were visited inside defaults, and `is_default` says that `value` is one.
    fn fill(&self, value: &mut Json, path: &Path, is_default: bool, in_defaults: &mut usize) {
        *in_defaults += usize::from(is_default);
        // A schema that refers to itself could add defaults for ever, and twice as many at each level.
        if path.0.len() >= limits::NESTING || (is_default && *in_defaults > VALUES_IN_DEFAULTS) {
            return;
        }
        match value {
            Json::Object(entries) => {
                for key in self.properties(path) {
                    let path = path.key(key);
                    let is_missing = !entries.contains_key(key);
                    if is_missing && let Some(default) = self.keyword(&path, "default") {
                        entries.insert(key.to_owned(), default.clone());
                    }
                    if let Some(value) = entries.get_mut(key) {
                        self.fill(value, &path, is_default || is_missing, in_defaults);
                    }
                }
            }
            Json::Array(items) => {
                for (i, item) in items.iter_mut().enumerate() {
                    self.fill(item, &path.index(i), is_default, in_defaults);
                }
            }
            _ => {}
        }
    }

    /// What is wrong with `input`, and where.
    pub(crate) fn problems(&self, input: &Json) -> Vec<(Path, String)> {
        self.problems_in(input, false)
    }

    pub(crate) fn described((path, problem): &(Path, String)) -> String {
        if path.0.is_empty() { problem.clone() } else { format!("{path}: {problem}") }
    }

    /// The first few, for a message.
    pub(crate) fn listed(problems: &[(Path, String)]) -> String {
        problems.iter().take(3).map(Self::described).collect::<Vec<_>>().join("; ")
    }

    /// With `is_partial`, a field that is missing at the top is no problem.
    pub(crate) fn problems_in(&self, input: &Json, is_partial: bool) -> Vec<(Path, String)> {
        let value = input.lossy();
        let counts = |problem: &jsonschema::ValidationError| {
            let is_gap = matches!(problem.kind(), jsonschema::error::ValidationErrorKind::Required { .. });
            !(is_partial && is_gap && problem.instance_path().as_str().is_empty())
        };
        let problems = self.validator.iter_errors(&value).filter(counts).take(20).map(|problem| {
            let mut path = Path::default();
            for part in problem.instance_path().as_str().split('/').skip(1) {
                path = match (input.at(&path.0), part.parse()) {
                    (Some(Json::Array(_)), Ok(index)) => path.index(index),
                    _ => path.key(&part.replace("~1", "/").replace("~0", "~")),
                };
            }
            let shown = input.at(&path.0).map(|value| words::excerpt(&value.to_string())).unwrap_or_default();
            (path, problem.masked_with(shown).to_string())
        });
        problems.collect()
    }

    /// The names of the fields that the object at `path` may have.
    pub(crate) fn properties(&self, path: &Path) -> Vec<&str> {
        let maps = self.describing(path).into_iter().filter_map(|node| node.get("properties")?.as_object());
        maps.flat_map(|map| map.keys().map(String::as_str)).collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    pub(crate) fn declares(&self, path: &Path) -> bool {
        !path.0.is_empty() && !self.describing(path).is_empty()
    }

    /// A keyword, such as `enum` or `default`, of the value at `path`.
    pub(crate) fn keyword(&self, path: &Path, keyword: &str) -> Option<&Json> {
        self.describing(path).into_iter().find_map(|node| node.get(keyword))
    }

    /// The first type other than `null` that the value at `path` may have.
    pub(crate) fn type_at(&self, path: &Path) -> Option<&str> {
        let types = self.keyword(path, "type")?;
        let listed = || types.as_array()?.iter().filter_map(Json::as_str).find(|name| *name != "null");
        types.as_str().or_else(listed)
    }

    /// The subschemas that certainly apply at `path`.
    fn describing(&self, path: &Path) -> Vec<&Json> {
        path.0.iter().fold(self.expand([&*self.document]), |nodes, step| {
            let children = nodes.into_iter().filter_map(|node| match step {
                Step::Key(key) => node.get("properties")?.get(key),
                Step::Index(i) => node.get("prefixItems").and_then(|p| p.as_array()?.get(*i)).or(node.get("items")),
            });
            self.expand(children)
        })
    }

    /// The nodes, and what they bring in by a local `$ref`, an `allOf`, or an `anyOf` of one schema and `null`.
    fn expand<'a>(&'a self, nodes: impl IntoIterator<Item = &'a Json>) -> Vec<&'a Json> {
        let mut found = Vec::new();
        for node in nodes {
            self.add_expanded(node, 0, &mut found);
        }
        found
    }

    /// Each node is added once, since a schema may refer to itself in several ways.
    fn add_expanded<'a>(&'a self, node: &'a Json, depth: usize, found: &mut Vec<&'a Json>) {
        if depth > 8 || found.iter().any(|earlier| std::ptr::eq(*earlier, node)) {
            return;
        }
        found.push(node);
        let list = |keyword: &str| node.get(keyword).and_then(Json::as_array).unwrap_or_default();
        let target = node.get("$ref").and_then(|reference| {
            let mut parts = reference.as_str()?.strip_prefix('#')?.split('/').skip(1);
            parts.try_fold(&*self.document, |node, part| node.get(&part.replace("~1", "/").replace("~0", "~")))
        });
        let not_null = |node: &&Json| node.get("type").and_then(Json::as_str) != Some("null");
        let choices: Vec<_> = list("anyOf").iter().chain(list("oneOf")).filter(not_null).collect();
        let only = choices.first().copied().filter(|_| choices.len() == 1);
        for more in target.into_iter().chain(list("allOf")).chain(only) {
            self.add_expanded(more, depth + 1, found);
        }
    }
}

impl TryFrom<Json> for Schema {
    type Error = Error;

    fn try_from(document: Json) -> Result<Self> {
        let mut references = HashSet::new();
        add_references(&document, &mut references);
        limits::check_count("different references in a schema", references.len(), limits::SCHEMA_REFERENCES)?;
        let validator = jsonschema::options().should_validate_formats(true).build(&document.lossy());
        let validator =
            validator.map_err(|cause| Error::invalid(format!("This is not a usable JSON Schema: {cause}.")))?;
        Ok(Self { document: Arc::new(document), validator: Arc::new(validator) })
    }
}

fn add_references<'a>(node: &'a Json, found: &mut HashSet<&'a str>) {
    found.extend(["$ref", "$dynamicRef"].into_iter().filter_map(|keyword| node.get(keyword)?.as_str()));
    let in_object = node.as_object().into_iter().flat_map(|entries| entries.values());
    for child in in_object.chain(node.as_array().unwrap_or_default()) {
        add_references(child, found);
    }
}

impl From<Schema> for Json {
    fn from(schema: Schema) -> Self {
        Arc::unwrap_or_clone(schema.document)
    }
}

/// A model's answer as JSON. They often wrap it in a Markdown fence, with or without a sentence in front.
pub fn json_in(text: &str) -> Result<Json> {
    let fenced = || text.split("```").nth(1).map(|inside| inside.trim_start_matches("json").parse());
    text.parse().or_else(|error| fenced().unwrap_or(Err(error)))
}
