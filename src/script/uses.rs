//! What a file asks of loupe, as far as its text tells. A name that is worked out as it runs is not seen.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

/// The files that a script has imported, and what they use.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sources {
    /// Each file's hash, by its path.
    pub files: BTreeMap<String, String>,
    pub uses: Uses,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Uses {
    /// Those of `runTask`, `generateText`, `hasModel` and `decide` that it calls.
    pub calls: BTreeSet<String>,
    /// What it gives as `model`.
    pub models: BTreeSet<String>,
    /// What it gives as `appMethod`.
    pub tools: BTreeSet<String>,
    pub has_input_schema: bool,
    /// Its strings that could be the name of a model or a judge.
    pub names: BTreeSet<String>,
}

impl Uses {
    /// `code` is compiled, so it has no comment and no type, and its strings are in double quotes.
    pub fn of(code: &str) -> Self {
        static USE: LazyLock<Option<Regex>> = LazyLock::new(|| {
            Regex::new(
                r#"(?-u)\b(runTask|generateText|hasModel|decide)\(|(?:\b(model|appMethod): )?["`]([\w./:-]{1,80})["`]"#,
            )
            .ok()
        });
        let mut uses = Self { has_input_schema: code.contains("inputSchema"), ..Self::default() };
        for found in USE.iter().flat_map(|pattern| pattern.captures_iter(code)) {
            let [call, key, name] = [1, 2, 3].map(|group| found.get(group).map(|it| it.as_str().to_owned()));
            match key.as_deref() {
                Some("model") => uses.models.extend(name.clone()),
                Some(_) => uses.tools.extend(name.clone()),
                None => {}
            }
            uses.calls.extend(call);
            uses.names.extend(name);
        }
        uses
    }

    pub fn add(&mut self, other: &Self) {
        self.calls.extend(other.calls.iter().cloned());
        self.models.extend(other.models.iter().cloned());
        self.tools.extend(other.tools.iter().cloned());
        self.names.extend(other.names.iter().cloned());
        self.has_input_schema |= other.has_input_schema;
    }

    pub fn asks_a_model(&self) -> bool {
        self.calls.contains("runTask") || self.calls.contains("generateText")
    }

    pub fn asks_a_judge(&self) -> bool {
        self.calls.contains("decide")
    }

    pub fn checks_for_a_model(&self) -> bool {
        self.calls.contains("hasModel")
    }
}
