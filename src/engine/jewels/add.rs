use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::{Need, check_identifier};
use crate::domain::config::manifest::{self, FILE};
use crate::domain::error::{Error, Result};
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::queue::jewel::Entry;
use crate::domain::queue::method::Method;
use crate::engine::admin::edit_manifest;
use crate::engine::{About, Context, Operation, workspace};

const METHOD: &str = include_str!("../../../assets/types/method.ts.txt");
const JEWEL: &str = include_str!("../../../assets/types/jewel.ts.txt");

/// Writes a starting jewel and declares it. A method that is not declared gets a starting file too, in `shadow`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct AddJewel {
    /// The method's id.
    pub method: String,
}

/// The files that were written for a new jewel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct AddedJewel {
    /// From the workspace's folder. A file that was there already is left as it is, and is not listed.
    pub written: Vec<String>,
    /// The file that was written, within the workspace.
    pub path: String,
}

impl Operation for AddJewel {
    type Reply = AddedJewel;
    const ABOUT: About = About::new("jewels.new", Need::Admin, "add a jewel");

    fn audit(&self) -> Option<String> {
        Some(format!("added a jewel to {}", self.method))
    }

    fn run(self, cx: &Context) -> Result<AddedJewel> {
        let id = &self.method;
        check_identifier("a method's id", id)?;
        let (name, quoted) = (function_name(id), |text: &str| toml::Value::from(text).to_string());
        cx.write(Topic::Settings, |_| {
            let declared = cx.core.manifest().method(id).ok();
            if let Some(jewel) = declared.as_ref().and_then(|method| method.jewel.as_ref()) {
                return Err(Error::conflict(format!("{id} has a jewel already. Edit {}.", jewel.entry.path)));
            }
            let own = Entry { path: format!("methods/{name}.ts"), export: name.clone() };
            let script = declared.as_ref().map_or(Some(&own), |method| method.script.as_ref());
            let path =
                std::path::Path::new(&script.unwrap_or(&own).path).with_extension("jewel.ts").display().to_string();
            let line = format!("jewel = {{ path = {} }}\n", quoted(&path));
            edit_manifest(cx.core, |text| match &declared {
                Some(_) => manifest::end_of_id_line(text, id).map(|at| (at, line.clone())),
                None => {
                    let [id, path, export] = [id, &own.path, &own.export].map(|text| quoted(text));
                    Ok((
                        text.len(),
                        format!(
                            "\n[[methods]]\nid = {id}\npath = {path}\nexport = {export}\nautonomy = \"shadow\"\n{line}"
                        ),
                    ))
                }
            })
            .map_err(|error| error.at(format_args!("`{}` cannot be added to {FILE}", line.trim_end())))?;
            let method_file = declared.is_none().then(|| (own.path.clone(), METHOD.replace("NAME", &name)));
            let mut written = Vec::new();
            for (path, text) in
                method_file.into_iter().chain([(path.clone(), jewel_text(id, declared.as_deref(), script))])
            {
                written.extend(workspace::write_new(&cx.core.root.join(&path), &text)?.then_some(path));
            }
            workspace::write_types(&cx.core.root).map(|()| AddedJewel { written, path })
        })
    }
}

/// `route-ticket` gives `routeTicket`. A single word could be a reserved one, so `delete` gives `runDelete`.
fn function_name(id: &str) -> String {
    let words: Vec<&str> = id.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let prefix = (words.len() == 1 || id.starts_with(char::is_numeric)).then_some("run");
    let capital = |word: &str| word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect();
    prefix
        .into_iter()
        .chain(words)
        .enumerate()
        .map(|(i, word)| if i == 0 { word.to_owned() } else { capital(word) })
        .collect()
}

fn jewel_text(id: &str, declared: Option<&Method>, script: Option<&Entry>) -> String {
    let (import, method, input) = match script {
        Some(Entry { path, export }) => {
            let file = Json::from(format!("./{}", path.rsplit('/').next().unwrap_or(path).trim_end_matches(".ts")));
            let (binding, name) =
                if export == "default" { ("method".into(), "method") } else { (format!("{{ {export} }}"), &**export) };
            (format!("import {binding} from {file};\n"), name.to_owned(), "input")
        }
        None => (String::new(), Json::from(id).to_string(), "input: Record<string, unknown>"),
    };
    let fields =
        declared.map(|method| method.subject.clone()).filter(|fields| !fields.is_empty()).unwrap_or(vec!["id".into()]);
    let pick = |field: &String| match field.chars().all(|c| c.is_ascii_alphabetic() || c == '_') {
        true => format!("{field}: input.{field}"),
        false => format!("{0}: input[{0}]", Json::from(field.as_str())),
    };
    let fields = fields.iter().map(pick).collect::<Vec<_>>().join(", ");
    JEWEL.replace("INPUT", input).replace("METHOD", &method).replace("IMPORT", &import).replace("FIELDS", &fields)
}
