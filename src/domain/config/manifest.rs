//! `loupe.toml`. Every mistake is reported with its file, line and key.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, de::DeserializeOwned};
use toml::Spanned;

use super::auto_approve::AutoApproveSection;
use super::backtests::BacktestConfig;
use super::chat_model::{ChatModel, DEFAULT_MODEL, ModelSection};
use super::judge::{DEFAULT_ENCODER, DEFAULT_JUDGE, JudgeConfig, JudgeSection, is_variable_name};
use super::notify::{Channel, ChannelSection, check_public_url};
use super::paths::is_inside;
use super::rules::RuleSection;
use super::webhook::{Webhook, WebhookSection};
use crate::domain::actor::check_identifier;
use crate::domain::error::{Code, Error, Result};
use crate::domain::guardrail::hook::HookRules;
use crate::domain::guardrail::risk::GuardrailConfig;
use crate::domain::queue::jewel::{Entry, Jewel, OnInsert};
use crate::domain::queue::method::{Autonomy, Fallback, Method, MethodKind};
use crate::domain::queue::readiness::DEFAULT_AUTO_BAR;
use crate::domain::queue::schema::Schema;
use crate::domain::text::words;
use crate::domain::time::Span;
use crate::domain::training::tuning::TuningSection;

pub const FILE: &str = "loupe.toml";
/// The folder beside it that has the databases.
pub const PRIVATE: &str = ".loupe";

#[derive(Clone, Debug, Default)]
pub struct Manifest {
    pub name: Option<String>,
    pub judge: Option<JudgeConfig>,
    /// The other judges, by name.
    pub judges: indexmap::IndexMap<String, JudgeConfig>,
    pub models: Vec<ChatModel>,
    /// The environment variables that TypeScript can read.
    pub env: Vec<String>,
    pub methods: Vec<Arc<Method>>,
    pub guardrail: GuardrailConfig,
    pub hook: HookRules,
    pub webhooks: Vec<Webhook>,
    pub channels: Vec<Channel>,
    /// Where people reach the page, with no slash at its end.
    pub public_url: Option<String>,
    pub backtests: BacktestConfig,
    /// The age at which the text of decided work is erased.
    pub retention: Option<Span>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    name: Option<String>,
    judge: Option<JudgeSection>,
    #[serde(default)]
    judges: indexmap::IndexMap<Spanned<String>, JudgeSection>,
    #[serde(default)]
    models: indexmap::IndexMap<String, ModelSection>,
    #[serde(default)]
    env: Vec<Spanned<String>>,
    #[serde(default)]
    methods: Vec<MethodSection>,
    #[serde(default)]
    guardrail: GuardrailConfig,
    #[serde(default)]
    hook: HookRules,
    #[serde(default)]
    webhooks: Vec<WebhookSection>,
    #[serde(default)]
    notify: Vec<ChannelSection>,
    public_url: Option<Spanned<String>>,
    #[serde(default)]
    backtests: BacktestConfig,
    retention: Option<Spanned<Span>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MethodSection {
    id: Spanned<String>,
    name: Option<String>,
    description: Option<String>,
    command: Option<Spanned<Vec<String>>>,
    path: Option<Spanned<String>>,
    export: Option<Spanned<String>>,
    jewel: Option<JewelSection>,
    on_insert: Option<Spanned<OnInsert>>,
    tuning: Option<TuningSection>,
    timeout: Option<Spanned<Span>>,
    schema: Option<Spanned<String>>,
    #[serde(default)]
    subject: Vec<String>,
    #[serde(default)]
    roles: Vec<String>,
    #[serde(default)]
    agents: Vec<String>,
    #[serde(default)]
    dismiss_reasons: Vec<String>,
    autonomy: Option<Autonomy>,
    sample_rate: Option<Spanned<f64>>,
    auto_bar: Option<Spanned<f64>>,
    attribution_window: Option<Spanned<Span>>,
    auto_approve: Option<Spanned<AutoApproveSection>>,
    fallback: Option<Fallback>,
    #[serde(default)]
    rules: Vec<Spanned<RuleSection>>,
    self_approval: Option<bool>,
    second_opinion: Option<Spanned<f64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct JewelSection {
    path: Spanned<String>,
    export: Option<Spanned<String>>,
    #[serde(default)]
    roles: Vec<String>,
    timeout: Option<Spanned<Span>>,
}

/// A TOML file's name and text, for pointing at mistakes in it.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub file: &'a str,
    pub text: &'a str,
}

impl Source<'_> {
    pub fn parse<T: DeserializeOwned>(self) -> Result<T> {
        toml::from_str(self.text).map_err(|cause| {
            let message = cause.message().trim_end().trim_end_matches('.').replace("unknown field", "unknown key");
            self.mistake(cause.span().unwrap_or(0..0), format!("{message}."))
        })
    }

    /// A program and its arguments.
    pub fn command(self, command: Option<Spanned<Vec<String>>>) -> Result<Option<Vec<String>>> {
        match command {
            Some(command) if command.get_ref().first().is_none_or(String::is_empty) => {
                Err(self.mistake(command.span(), "it names no program. Write it as [\"./send.sh\", \"--flag\"]."))
            }
            command => Ok(command.map(Spanned::into_inner)),
        }
    }

    /// The line's value is left out of the message, in case it is a secret.
    pub fn mistake(self, span: Range<usize>, problem: impl std::fmt::Display) -> Error {
        let number = self.text.bytes().take(span.start).filter(|byte| *byte == b'\n').count() + 1;
        let lines: Vec<&str> = self.text.lines().take(number).map(str::trim).collect();
        // A value can run over several lines, so the key may stand above the mistake.
        let key = lines.iter().rev().find_map(|line| match line.starts_with('[') {
            true => Some(*line),
            false => line.split_once('=').map(|(key, _)| key.trim()),
        });
        let key = words::excerpt(key.unwrap_or("the top"));
        Error::invalid(format!("{}, line {number}, at {key}: {problem}", self.file))
            .with("file", self.file)
            .with("line", number)
            .with("key", key)
    }
}

impl Manifest {
    /// `load_schema` reads the file that a method's `schema` names.
    pub fn parse(text: &str, load_schema: &mut dyn FnMut(&str) -> Result<Schema>) -> Result<Self> {
        let source = Source { file: FILE, text };
        let document: Document = source.parse()?;
        let mut methods: Vec<Arc<Method>> = Vec::new();
        for section in document.methods {
            if methods.iter().any(|method| method.id == *section.id.get_ref()) {
                let problem = format!("'{}' is declared twice. Give each method its own id.", section.id);
                return Err(source.mistake(section.id.span(), problem));
            }
            methods.push(Arc::new(section.check(source, load_schema)?));
        }
        if let Some(name) = document.env.iter().find(|name| !is_variable_name(name.get_ref())) {
            return Err(
                source.mistake(name.span(), "it lists the names of environment variables, such as \"CRM_KEY\".")
            );
        }
        if let Some(short) = document.retention.as_ref().filter(|it| *it.get_ref() < Span::days(1)) {
            return Err(source.mistake(short.span(), "it must be a day or more, as in \"180d\"."));
        }
        let retention = document.retention.map(Spanned::into_inner);
        let models = document.models.into_iter().map(|(name, model)| model.check(name, source));
        let models: Vec<ChatModel> = models.collect::<Result<_>>()?;
        let mut judges = indexmap::IndexMap::new();
        for (name, section) in document.judges {
            check_identifier("a judge's name", name.get_ref()).map_err(|error| source.mistake(name.span(), error))?;
            if name.get_ref() == DEFAULT_JUDGE {
                return Err(source.mistake(name.span(), "that name stands for [judge]. Choose another."));
            }
            let judge = section.check(format!("[judges.{name}]"), &models, source)?;
            judges.insert(name.into_inner(), judge);
        }
        Ok(Self {
            name: document.name,
            channels: ChannelSection::check_all(document.notify, &methods, source)?,
            public_url: document.public_url.map(|url| check_public_url(url, source)).transpose()?,
            env: document.env.into_iter().map(Spanned::into_inner).collect(),
            judge: document.judge.map(|judge| judge.check("[judge]".into(), &models, source)).transpose()?,
            judges,
            models,
            methods,
            guardrail: document.guardrail,
            hook: document.hook,
            backtests: BacktestConfig {
                keep: document.backtests.keep.min(retention.unwrap_or(document.backtests.keep)),
                ..document.backtests
            },
            retention,
            webhooks: WebhookSection::check_all(document.webhooks, source)?,
        })
    }

    /// The judge with this name, or else `[judge]`.
    pub fn judge_named(&self, name: Option<&str>) -> Result<&JudgeConfig> {
        let Some(name) = name.filter(|name| *name != DEFAULT_JUDGE) else {
            let message = "No judge is set. For the built-in one, add to loupe.toml: [judge] provider = \"local\"";
            return self.judge.as_ref().ok_or_else(|| Error::new(Code::Disabled, message));
        };
        self.judges.get(name).ok_or_else(|| {
            let nearest = words::nearest(name, self.all_judges().map(|(name, _)| name));
            let has_model = self.models.iter().any(|model| model.name == name);
            let name = words::excerpt(name);
            let entry = if has_model { "" } else { ", and an entry under [models] with its api, base_url and model" };
            Error::not_found(format!(
                "{FILE} declares no judge '{name}'.{nearest} For a chat model, add [judges.{name}] with \
                 provider = \"chat\" and model = \"{name}\"{entry}."
            ))
        })
    }

    /// Each judge with its name, `[judge]` first.
    pub fn all_judges(&self) -> impl Iterator<Item = (&str, &JudgeConfig)> {
        let named = self.judges.iter().map(|(name, judge)| (name.as_str(), judge));
        self.judge.iter().map(|judge| (DEFAULT_JUDGE, judge)).chain(named)
    }

    /// The encoder that auto-approval reads with: the first built-in judge's, or else the default.
    pub fn gate_encoder(&self) -> &str {
        self.all_judges().find_map(|(_, judge)| judge.encoder()).unwrap_or(DEFAULT_ENCODER)
    }

    pub fn model(&self, name: Option<&str>) -> Result<&ChatModel> {
        let name = name.unwrap_or(DEFAULT_MODEL);
        self.models.iter().find(|model| model.name == name).ok_or_else(|| {
            let nearest = words::nearest(name, self.models.iter().map(|model| model.name.as_str()));
            let name = words::excerpt(name);
            let message = format!(
                "{FILE} sets up no model '{name}'.{nearest} Add [models.{name}], with its api, base_url and model."
            );
            Error::new(Code::Disabled, message)
        })
    }

    pub fn has_jewel(&self) -> bool {
        self.methods.iter().any(|method| method.jewel.is_some())
    }

    /// The methods whose jewels take each new row of a table, in order.
    pub fn on_insert(&self, table: &str) -> impl Iterator<Item = (&Arc<Method>, &OnInsert)> {
        let declared = self.methods.iter().filter_map(|method| Some((method, method.on_insert.as_ref()?)));
        declared.filter(move |(method, on)| {
            method.autonomy != Autonomy::Manual && words::fold(&on.table) == words::fold(table)
        })
    }

    pub fn method(&self, id: &str) -> Result<Arc<Method>> {
        self.methods.iter().find(|method| method.id == id).cloned().ok_or_else(|| {
            let nearest = words::nearest(id, self.methods.iter().map(|method| method.id.as_str()));
            let id = words::excerpt(id);
            Error::not_found(format!("{FILE} declares no method '{id}'.{nearest} To add it: loupe methods add {id}"))
        })
    }
}

impl MethodSection {
    fn check(self, source: Source, load_schema: &mut dyn FnMut(&str) -> Result<Schema>) -> Result<Method> {
        check_identifier("a method's id", self.id.get_ref()).map_err(|error| source.mistake(self.id.span(), error))?;
        let id = self.id.into_inner();
        let positive = |span: Option<Spanned<Span>>, default: Span| match span {
            Some(span) if span.get_ref().0.is_zero() => Err(source.mistake(span.span(), "it must be longer than 0.")),
            span => Ok(span.map_or(default, Spanned::into_inner)),
        };
        let command = source.command(self.command)?;
        let mut shares = self.sample_rate.iter().chain(&self.second_opinion);
        if let Some(rate) = shares.find(|rate| !(0.0..=1.0).contains(rate.get_ref())) {
            return Err(source.mistake(rate.span(), "it must be between 0 and 1."));
        }
        if let Some(bar) = self.auto_bar.as_ref().filter(|bar| !(0.0..=0.99999).contains(bar.get_ref())) {
            return Err(source.mistake(bar.span(), "it must be at least 0 and under 1, as in 0.95."));
        }
        let (kind, script) = match (&command, self.path, self.export) {
            (Some(_), Some(path), _) => return Err(source.mistake(path.span(), "set `command` or this, not both.")),
            (_, None, Some(export)) => {
                return Err(source.mistake(export.span(), "it needs the `path` of a TypeScript file."));
            }
            (_, Some(path), export) => (MethodKind::TypeScript, Some(entry(path, export, source)?)),
            (Some(_), ..) => (MethodKind::Command, None),
            (None, ..) => (MethodKind::CallerApplied, None),
        };
        if let Some(on_insert) = self.on_insert.as_ref().filter(|_| self.jewel.is_none()) {
            return Err(
                source.mistake(on_insert.span(), format!("it needs a `jewel`. To add one: loupe jewels new {id}"))
            );
        }
        let timeout = positive(self.timeout, Span::seconds(60))?;
        let jewel = self.jewel.map(|JewelSection { path, export, roles, timeout: own }| {
            Ok::<_, Error>(Jewel { entry: entry(path, export, source)?, roles, timeout: positive(own, timeout)? })
        });
        let schema = self.schema.map(|path| load_schema(path.get_ref()).map_err(|e| source.mistake(path.span(), e)));
        let autonomy = self.autonomy.unwrap_or(Autonomy::Approve);
        let auto_approve = self.auto_approve.map(|section| {
            let span = section.span();
            section.into_inner().check(autonomy).map_err(|error| source.mistake(span, error))
        });
        let rules = self.rules.into_iter().map(|section| {
            let span = section.span();
            section.into_inner().check(autonomy).map_err(|error| source.mistake(span, error))
        });
        Ok(Method {
            rules: rules.collect::<Result<_>>()?,
            self_approval: self.self_approval.unwrap_or(true),
            second_opinion: self.second_opinion.map_or(0.0, Spanned::into_inner),
            name: self.name.unwrap_or_else(|| title(&id)),
            description: self.description,
            kind,
            script,
            jewel: jewel.transpose()?,
            on_insert: self.on_insert.map(Spanned::into_inner),
            command: command.unwrap_or_default(),
            tuning: self.tuning.map(|tuning| tuning.check(source)).transpose()?,
            timeout,
            schema: schema.transpose()?,
            subject: self.subject,
            roles: self.roles,
            agents: self.agents,
            dismiss_reasons: self.dismiss_reasons,
            autonomy,
            auto_approve: auto_approve.transpose()?,
            fallback: self.fallback,
            sample_rate: self.sample_rate.map_or(1.0, Spanned::into_inner),
            auto_bar: self.auto_bar.map_or(DEFAULT_AUTO_BAR, Spanned::into_inner),
            attribution_window: positive(self.attribution_window, Span::days(7))?,
            id,
        })
    }
}

fn entry(path: Spanned<String>, export: Option<Spanned<String>>, source: Source) -> Result<Entry> {
    if !is_inside(path.get_ref()) {
        return Err(source.mistake(path.span(), "the file has to be inside the workspace, as in \"methods/send.ts\"."));
    }
    Ok(Entry { path: path.into_inner(), export: export.map_or("default".into(), Spanned::into_inner) })
}

/// `send-reply` reads `Send reply`.
fn title(id: &str) -> String {
    let spaced = id.replace(['-', '_'], " ");
    let mut chars = spaced.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

/// Where, in the manifest's text, a line can be added to a method's section.
pub fn end_of_id_line(text: &str, id: &str) -> Result<usize> {
    let document: Document = Source { file: FILE, text }.parse()?;
    let end =
        document.methods.iter().find(|method| method.id.get_ref() == id).map_or(text.len(), |it| it.id.span().end);
    Ok(text[end..].find('\n').map_or(text.len(), |at| end + at + 1))
}
