//! Changing which version viewers run. Whatever would send something new to the judge takes a person.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::app::{App, AppStatus};
use crate::domain::error::{Error, Result};
use crate::domain::guardrail::card::CardKind;
use crate::domain::guardrail::risk::Risk;
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::text::words;
use crate::engine::{About, Context, Cover, Operation};
use crate::store::Db;

/// Makes a version of an app the live one.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PublishApp {
    /// The app's name.
    pub app: String,
    /// The latest, if left out.
    pub version: Option<u32>,
    /// A person has seen what the new or changed sets send, and to whom. Without it, the `conflict` says that.
    #[serde(default)]
    pub decisions_confirmed: bool,
}

impl Operation for PublishApp {
    type Reply = App;
    const ABOUT: About = About::new("apps.publish", Need::SCHEMA, "publish an app").covered(Cover::Always);

    fn run(self, cx: &Context) -> Result<App> {
        go_live(cx, &self.app, ["publish", "published"], self.decisions_confirmed, |app| {
            let version = self.version.unwrap_or(app.latest_version);
            app.published_versions.retain(|earlier| *earlier != version);
            app.published_versions.push(version);
            Ok(())
        })
    }
}

/// Makes an earlier version of an app the live one again.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RollBackApp {
    /// The app's name.
    pub app: String,
    /// One that was published before. The last of them, if left out.
    pub version: Option<u32>,
    /// As for publishing.
    #[serde(default)]
    pub decisions_confirmed: bool,
}

impl Operation for RollBackApp {
    type Reply = App;
    const ABOUT: About = About::new("apps.rollback", Need::SCHEMA, "roll an app back").covered(Cover::Always);

    fn run(self, cx: &Context) -> Result<App> {
        go_live(cx, &self.app, ["roll back to", "rolled back to"], self.decisions_confirmed, |app| {
            let earlier = &app.published_versions[..app.published_versions.len().saturating_sub(1)];
            let at = earlier.iter().rposition(|version| self.version.is_none_or(|wanted| wanted == *version));
            at.map(|at| app.published_versions.truncate(at + 1)).ok_or_else(|| {
                let which = self.version.map_or("no other version".into(), |version| format!("no version {version}"));
                Error::conflict(format!(
                    "{} had {which} published before this one. Use `loupe apps publish`.",
                    app.name
                ))
            })
        })
    }
}

/// What a version's going live comes to.
struct Launch {
    app: App,
    version: u32,
    viewers: Json,
    /// What each new or changed set sends.
    sets: Vec<(String, Json)>,
}

fn go_live(
    cx: &Context,
    name: &str,
    [verb, done]: [&str; 2],
    is_confirmed: bool,
    choose: impl Fn(&mut App) -> Result<()>,
) -> Result<App> {
    let judge = match &cx.manifest.judge {
        Some(judge) => judge.recipient(),
        None => "whichever judge is set later".into(),
    };
    let plan = |db: &Db| -> Result<Launch> {
        let mut app = db.app(name)?;
        let live = app.live_version().map(|number| db.app_version(&app, number)).transpose()?;
        choose(&mut app)?;
        app.status = AppStatus::Published;
        let next = db.app_version(&app, app.live_version().unwrap_or_default())?;
        let mut sets = Vec::new();
        for (name, set) in next.new_sets(live.as_ref()) {
            let (table, fields) = super::sources(db, name, &next.sources[name])?;
            let sends = [
                ("table", table.name.into()),
                ("fields", fields.into_iter().map(|field| field.name).collect()),
                ("to", judge.as_str().into()),
                ("advisory", set.advisory.into()),
                ("questions", Json::of(&set.questions)?),
            ];
            sets.push((name.clone(), Json::object(sends)));
        }
        Ok(Launch { app, version: next.number, viewers: next.manifest.viewers.iter().cloned().collect(), sets })
    };
    let assess = |db: &Db| {
        let Launch { app, version, viewers, sets } = plan(db)?;
        let names = words::some_of(sets.iter().map(|(name, _)| name));
        let why = (!sets.is_empty())
            .then(|| format!("It adds or changes what is sent to the judge ({names}), which takes a person."));
        let call = [("app", app.name.as_str().into()), ("version", u64::from(version).into()), ("viewers", viewers)];
        let call = Json::object(call.into_iter().chain([("newSets", Json::Object(sets.into_iter().collect()))]));
        let risk = Risk::new(
            cx.about.name,
            format!("{verb} version {version} of the app '{}'", app.name),
            app.id.into(),
            call,
        );
        let kind = if why.is_some() { CardKind::Publication } else { CardKind::Change };
        Ok(Some(Risk { kind, takes_a_person: why, ..risk }))
    };
    cx.guarded(Topic::Settings, assess, |db| {
        let Launch { mut app, version, sets, .. } = plan(db)?;
        // An agent gets here with new sets only on an admin's allowance.
        if cx.actor.is_person() && !sets.is_empty() && !is_confirmed {
            return Err(unconfirmed(sets));
        }
        let names: Vec<String> = sets.into_iter().map(|(name, _)| name).collect();
        let sets =
            if names.is_empty() { String::new() } else { format!(", with the new decision sets {}", names.join(", ")) };
        cx.audit(format!("{done} version {version} of the app {}{sets}", app.name));
        db.save_app(&mut app).map(|()| app)
    })
}

fn unconfirmed(sets: Vec<(String, Json)>) -> Error {
    let line = |(name, sends): &(String, Json)| {
        let part = |key: &str| sends.get(key).cloned().unwrap_or_default();
        let fields: Vec<String> = part("fields").as_array().unwrap_or_default().iter().map(Json::text).collect();
        format!("'{name}' sends {} of {} to {}.", fields.join(", "), part("table").text(), part("to").text())
    };
    let lines: Vec<String> = sets.iter().map(line).collect();
    let message = format!(
        "This version adds or changes decision sets. {} If that is right, confirm it (--decisions-confirmed).",
        lines.join(" ")
    );
    Error::conflict(message)
        .with("sends", lines.into_iter().collect::<Json>())
        .with("newSets", Json::Object(sets.into_iter().collect()))
}

/// Takes an app from its viewers. Its versions are kept, and one can be published again.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ArchiveApp {
    /// The app's name.
    pub app: String,
}

impl Operation for ArchiveApp {
    type Reply = App;
    const ABOUT: About = About::new("apps.archive", Need::SCHEMA, "archive an app").covered(Cover::WhenOn);

    fn audit(&self) -> Option<String> {
        Some(format!("archived the app {}", self.app))
    }

    fn run(self, cx: &Context) -> Result<App> {
        let assess = |db: &Db| {
            let app = db.app(&self.app)?;
            let call = Json::object([
                ("app", app.name.as_str().into()),
                ("version", app.live_version().map(u64::from).into()),
            ]);
            Ok(Some(Risk::new(cx.about.name, format!("archive the app '{}'", app.name), app.id.into(), call)))
        };
        cx.guarded(Topic::Settings, assess, |db| {
            let mut app = App { status: AppStatus::Archived, ..db.app(&self.app)? };
            db.save_app(&mut app).map(|()| app)
        })
    }
}
