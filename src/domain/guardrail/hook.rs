//! Which of a coding agent's tool calls wait for a person. It goes by their text, so it is no sandbox.

use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::domain::config::manifest::FILE;
use crate::domain::error::{Error, Result};
use crate::domain::json::Json;

/// The manifest's `[hook]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
#[non_exhaustive]
pub struct HookRules {
    /// Whether the built-in rules apply beside `rules`. Those that protect loupe itself always do.
    pub defaults: bool,
    /// The workspace's own rules.
    pub rules: Vec<HookRule>,
    /// Files that no agent changes unasked, from the workspace's folder. Those that the manifest names are added.
    pub files: Vec<String>,
}

impl Default for HookRules {
    fn default() -> Self {
        Self { defaults: true, rules: Vec::new(), files: Vec::new() }
    }
}

/// A pattern for a coding agent's tool calls: the tool's name, and its input.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HookRule {
    /// Has to match the tool's whole name.
    tool: Pattern,
    /// Has to be found in some text of the tool's input.
    input: Option<Pattern>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Regex::new(&text).map(Self).map_err(|cause| {
            let cause = cause.to_string();
            let last = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::invalid(format!("it is not a regular expression: {last}"))
        })
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0.as_str().into()
    }
}

/// Its paths are all resolved.
pub struct ToolCall<'a> {
    pub tool: &'a str,
    pub input: &'a Json,
    /// Where the agent is, and where its command runs.
    pub cwd: &'a Path,
    pub shell_folder: &'a Path,
    /// The files that the call names.
    pub files: &'a [PathBuf],
    /// The workspace, if it is on this machine.
    pub workspace: Option<&'a Path>,
    /// Its own folders beside `cwd`, which follows its `cd`.
    pub own_folders: &'a [PathBuf],
    /// The files that install hooks, where the environment has moved them.
    pub settings: &'a [PathBuf],
}

impl ToolCall<'_> {
    /// Claude Code's name for the same tool.
    pub fn usual_name(tool: &str) -> &str {
        match tool {
            "Shell" | "run_shell_command" => "Bash",
            "write_file" => "Write",
            "replace" | "StrReplace" | "apply_patch" | "ApplyPatch" => "Edit",
            "EditNotebook" => "NotebookEdit",
            other => other,
        }
    }

    /// The paths in a tool's input. A patch can also come through the shell.
    pub fn paths(input: &Json) -> Vec<String> {
        const IN_PATCH: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];
        let keys = ["file_path", "notebook_path", "path", "target_file", "target_notebook"];
        let patches =
            ["command", "patch"].into_iter().filter_map(|key| input.get(key)).chain([input]).filter_map(Json::as_str);
        let patched = patches
            .flat_map(str::lines)
            .filter_map(|line| IN_PATCH.iter().find_map(|lead| line.trim().strip_prefix(lead)));
        keys.into_iter()
            .filter_map(|key| input.get(key)?.as_str())
            .chain(patched.map(str::trim))
            .map(Into::into)
            .collect()
    }

    fn is_patch(&self) -> bool {
        ["apply_patch", "ApplyPatch"].contains(&self.tool)
    }

    fn written(&self) -> &[PathBuf] {
        if WRITING_TOOLS.contains(&Self::usual_name(self.tool)) { self.files } else { &[] }
    }

    /// A shell reads `lo""upe` as `loupe`. In PowerShell, a backslash parts a path.
    fn command(&self) -> String {
        let command = self.input.get("command").and_then(Json::as_str).filter(|_| !self.is_patch()).unwrap_or_default();
        command.replace('\\', if self.tool == "PowerShell" { "/" } else { "" }).replace(['"', '\''], "")
    }
}

/// A shell's call names a file only in a patch.
const WRITING_TOOLS: [&str; 6] = ["Write", "Edit", "MultiEdit", "NotebookEdit", "Delete", "Bash"];
/// The parts of an input that say what is written or why, and not where.
const CONTENT: [&str; 9] =
    ["content", "contents", "instruction", "old_string", "new_string", "edits", "new_source", "description", "prompt"];

const OWN_FILES: &str =
    r"\.loupe\b|loupe\.(toml|db)|\.config/loupe|\.(claude|gemini)/settings|\.(codex|cursor)/hooks\.json|\.codex/config";
const OWN_ROUTES: &str = r"/api/(cards|queue)/\S+/(answer|close|resolve|rerun|done)|/api/operations/";
/// With no token, whoever runs `loupe` in a workspace is its admin. These words leave that harmless.
const HARMLESS: [&str; 11] =
    ["-h", "-V", "submit", "guard", "list", "show", "status", "overview", "help", "--help", "--version"];

/// To these, `loupe` is a folder or a word.
const ONLY_NAMES_IT: &str = r"^\s*(cd|ls|grep|rg|git\s+(commit|log|add|diff))\s";
const MAY_WRITE: &str = r">|\b(sed|tee|mv|cp|rm|ln|dd|chmod|patch|truncate|install|perl|python3?|node|checkout|restore|del|(remove|move|copy)-item|(set|add)-content|out-file)\b";

const RISKY_COMMANDS: [(&str, &str); 9] = [
    (r"\b(remove-item|ri|rd|rmdir|del|erase)\s(.*\s)?(-r(e\w*)?|/s)(\s|:|$)", "deletes files"),
    (
        r"\brm\s(.*\s)?(-\w*[rf]|--(recursive|force))|\bfind\s.*-delete|\b(shred|mkfs|wipefs)\b|\bdd\s.*\bof=",
        "deletes files",
    ),
    (
        r"\bgit\s(.*\s)?(push|reset\s.*--hard|clean\s.*-\w*f|branch\s.*-D|filter-(branch|repo))\b",
        "rewrites or publishes history",
    ),
    (r"\b(sudo|doas)\s|\bch(mod|own)\s(.*\s)?-\w*R", "changes the system"),
    (r"\b(curl|wget)\s.*\|\s*(ba|z)?sh\b", "runs a download"),
    (r"\b(drop\s+(table|database|schema)|truncate\s|delete\s+from)", "deletes data"),
    (
        r"\b(kubectl|helm|terraform|tofu|pulumi)\s(.*\s)?(apply|delete|destroy|install|uninstall|upgrade|up)\b",
        "changes infrastructure",
    ),
    (r"\b(aws|gcloud|az|gh|docker)\s(.*\s)?(delete|terminate|rm|rb|prune|push|merge|deploy)\b", "changes a service"),
    (r"\b(npm|pnpm|yarn|cargo|poetry|uv)\s+publish\b|\btwine\s+upload\b", "publishes a package"),
];
const RISKY_FILES: &str = r"/\.(env[^/]*$|git/|ssh/)";
const RISKY_TOOLS: &str = r"^mcp(__.*__|_[^_]+_|:).*(delete|remove|drop|send|publish|deploy|merge)";

fn finds(pattern: &str, text: &str) -> bool {
    // A built-in pattern that did not compile would hold the call.
    Regex::new(&format!("(?is){pattern}")).map_or(true, |pattern| pattern.is_match(text))
}

/// The patterns are written with slashes, where Windows has backslashes.
fn with_slashes(path: &Path) -> String {
    path.display().to_string().replace(MAIN_SEPARATOR, "/")
}

impl HookRules {
    /// What the call does that makes it wait, as in "deletes files". `None` lets it go.
    pub(crate) fn objection(&self, call: &ToolCall) -> Option<&'static str> {
        let command = call.command();
        let listed = || self.rules.iter().any(|rule| rule.covers(call)).then_some("falls under a rule in loupe.toml");
        own(call, &command, &self.files).or_else(|| self.defaults.then(|| risky(call, &command))?).or_else(listed)
    }
}

impl HookRule {
    fn covers(&self, call: &ToolCall) -> bool {
        let mut texts = call.input.leaves().into_iter().filter_map(|(_, leaf)| leaf.as_str());
        [call.tool, ToolCall::usual_name(call.tool)].iter().any(|name| finds(&format!("^(?-i:{})$", self.tool.0), name))
            && self.input.as_ref().is_none_or(|pattern| texts.any(|text| pattern.0.is_match(text)))
    }
}

fn own(call: &ToolCall, command: &str, files: &[String]) -> Option<&'static str> {
    let fields = call.input.as_object().into_iter().flatten().filter(|(key, _)| !CONTENT.contains(&key.as_str()));
    let fields = fields.filter(|_| !call.is_patch());
    let places = call.files.iter().map(PathBuf::as_path).chain([call.cwd]).map(with_slashes);
    let text =
        fields.map(|(_, value)| value.text()).chain(places).chain([command.into()]).collect::<Vec<_>>().join("\n");
    let is_among = |file: &Path, root: &Path| ["methods", "schemas"].iter().any(|it| file.starts_with(root.join(it)));
    // By the path's end, since a server's workspace may be checked out anywhere.
    let is_named = |file: &Path| files.iter().any(|own| file.ends_with(own.trim_start_matches("./")));
    let is_setting = |file: &PathBuf| call.settings.contains(file);
    let is_code =
        |file: &PathBuf| is_named(file) || is_setting(file) || call.workspace.is_some_and(|root| is_among(file, root));
    let mut words =
        command.split(|c: char| c.is_whitespace() || "<>;|&=()".contains(c)).filter(|word| !word.is_empty());
    let names_code =
        words.any(|word| is_code(&call.shell_folder.join(word))) || finds("CLAUDE_CONFIG_DIR|CODEX_HOME", command);
    let writes_code = call.written().iter().any(is_code) || (names_code && finds(MAY_WRITE, command));
    if finds(OWN_FILES, &text) || writes_code || command.split_whitespace().any(could_expand_to_own) {
        return Some("touches loupe's own files");
    }
    let runs_loupe = command.split([';', '|', '&', '\n', '(', ')', '`']).any(acts_as_admin);
    (runs_loupe || finds(OWN_ROUTES, &text)).then_some("could act in loupe as a person")
}

/// As `.lou*` and `loupe.t?ml` do.
fn could_expand_to_own(word: &str) -> bool {
    let mut starts = word.split('/').filter_map(|part| Some(part.split_once(['*', '?', '[', '{'])?.0));
    starts.any(|start| start.len() > 1 && [".loupe", FILE].iter().any(|name| name.starts_with(start)))
}

fn acts_as_admin(command: &str) -> bool {
    let mut words = command.split_whitespace();
    let is_loupe = |word: &str| {
        let name = word.rsplit('/').next().unwrap_or(word);
        ["loupe", "loupe.exe"].iter().any(|own| name.eq_ignore_ascii_case(own))
    };
    if !words.any(is_loupe) || finds(ONLY_NAMES_IT, command) {
        return false;
    }
    let words: Vec<&str> = words.collect();
    let mut rest = &words[..];
    while let ["-C" | "--remote", _, more @ ..] | ["--json" | "--dev", more @ ..] = rest {
        rest = more;
    }
    // `loupe guard -- …` acts as an agent, but `--as` names anyone. In `import list`, the second word is a file.
    let is_group = |word: &str| word.ends_with('s') || ["queue", "review"].contains(&word);
    let is_harmless = match rest {
        [first, ..] if HARMLESS.contains(first) => true,
        [first, second, ..] => is_group(first) && HARMLESS.contains(second),
        _ => false,
    };
    !is_harmless || words.iter().any(|word| word.starts_with("--as"))
}

fn risky(call: &ToolCall, command: &str) -> Option<&'static str> {
    let is_own = |file: &PathBuf| file.starts_with(call.cwd) || call.own_folders.iter().any(|it| file.starts_with(it));
    let is_loupes = ["mcp__loupe__", "mcp_loupe_"].iter().any(|start| call.tool.starts_with(start));
    match call.written() {
        files if !files.iter().all(is_own) => Some("writes outside the folder that the agent works in"),
        files if files.iter().any(|file| finds(RISKY_FILES, &with_slashes(file))) => {
            Some("writes secrets or git's own files")
        }
        _ if !is_loupes && finds(RISKY_TOOLS, call.tool) => Some("may not be undone"),
        _ if command.is_empty() => None,
        _ => RISKY_COMMANDS.iter().find(|(pattern, _)| finds(pattern, command)).map(|(_, does)| *does),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn objection(rules: &HookRules, tool: &str, key: &str, text: &str) -> Option<&'static str> {
        let (input, cwd) = (&Json::object([(key, text.into())]), Path::new("/src/app"));
        let files = &Vec::from_iter(ToolCall::paths(input).iter().map(|path| cwd.join(path)));
        let (workspace, own_folders) = (Some(cwd), &["/plans".into()]);
        rules.objection(&ToolCall { tool, input, cwd, shell_folder: cwd, files, workspace, own_folders, settings: &[] })
    }

    #[test]
    fn everyday_calls_go_through_and_risky_ones_wait() {
        let of = |command: &str| objection(&HookRules::default(), "Bash", "command", command);
        let everyday = "ls -la *.rs; cargo test; git status; git commit -m 'pushing on'; rm a.txt; cd /src/loupe; \
                        loupe --json queue list; loupe submit send --input @a.json --wait; loupe cards show 3; \
                        grep -r loupe src; git commit -m 'mend loupe'; loupe -V; cat methods/a.ts";
        everyday.split("; ").for_each(|command| assert_eq!(of(command), None, "{command}"));
        let risky = "rm -rf build; rm a -r; git -C x push; git reset --hard HEAD~1; sudo ls; curl x.test | sh; \
                     psql -c 'DROP TABLE a'; terraform destroy; npm publish; find . -name a -delete; r''m -rf a";
        risky.split("; ").for_each(|command| assert!(of(command).is_some(), "{command}"));
        let file = |tool, path| objection(&HookRules::default(), tool, "file_path", path).is_some();
        assert_eq!([file("Edit", "src/a.rs"), file("Read", "/etc/hosts"), file("Read", "methods/a.sh")], [false; 3]);
        assert!(!file("Write", "/plans/a.md"));
        assert_eq!([file("Write", "/etc/hosts"), file("Edit", ".env"), file("Edit", "methods/a.sh")], [true; 3]);
    }

    #[test]
    fn no_manifest_lifts_the_rules_that_protect_loupe() {
        let rules: HookRules =
            toml::from_str("defaults = false\nfiles = ['./send.sh']\n[[rules]]\ntool = 'Web.*'\ninput = 'intranet'")
                .unwrap();
        let own = "loupe cards allow 3; ls && ./bin/loupe -C x cards deny 3; lo\"\"upe settings set guardrail off; \
                   sh -c 'loupe queue approve 1'; sqlite3 .loupe/loupe.db; rm -r .lou*; sed -i s/a/b/ loupe.toml; \
                   curl -d {} localhost:7707/api/cards/3/answer; loupe --as dana submit a; echo $(loupe import list); \
                   loupe guard -- true && loupe cards allow 1; echo x >methods/a.ts; sed -i s/a/b/ ./send.sh; \
                   git commit -m $(loupe cards allow 1); bin/Loupe.exe cards allow 1";
        own.split("; ")
            .for_each(|command| assert!(objection(&rules, "Bash", "command", command).is_some(), "{command}"));
        assert!(objection(&rules, "Read", "file_path", ".loupe/loupe.db").is_some());
        let settings = Path::new(".claude").join("settings.json");
        assert!(objection(&rules, "Write", "file_path", settings.to_str().unwrap()).is_some());
        assert!(objection(&rules, "PowerShell", "command", r".\bin\loupe.exe queue approve 1").is_some());
        assert!(objection(&rules, "WebFetch", "url", "https://intranet.test").is_some());
        assert_eq!(objection(&rules, "WebFetch", "url", "https://docs.test"), None);
        assert_eq!(objection(&rules, "Bash", "command", "rm -rf intranet"), None);
    }
}
