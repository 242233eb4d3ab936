use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::{Need, check_identifier};
use crate::domain::app::{App, AppManifest, AppStatus, AppVersion, Sources};
use crate::domain::error::Result;
use crate::domain::ids::AppId;
use crate::domain::json::Json;
use crate::domain::limits;
use crate::domain::log::Topic;
use crate::domain::page::Page;
use crate::engine::{About, Context, Operation};

/// An app, with one of its versions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct AppDetail {
    /// The app itself.
    pub app: App,
    /// The version that was asked for.
    pub version: AppVersion,
}

/// Makes an app, or its next version. Viewers see nothing of it until it is published.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct AddApp {
    /// The app's name. If there is one by that name, it gets a new version.
    pub name: String,
    /// The decision sets that it declares.
    pub manifest: AppManifest,
}

impl Operation for AddApp {
    type Reply = AppDetail;
    const ABOUT: About = About::new("apps.add", Need::SCHEMA, "add an app");

    fn run(self, cx: &Context) -> Result<AppDetail> {
        let Self { name, manifest } = self;
        check_identifier("an app's name", &name)?;
        limits::check_bytes("The manifest", Json::of(&manifest)?.bytes(), limits::PROPOSAL_BYTES)?;
        manifest.check()?;
        cx.write(Topic::Settings, |db| {
            let mut sources = IndexMap::new();
            for (name, set) in &manifest.decision_sets {
                let table = db.table(&set.table).map_err(|error| error.at(name))?;
                let fields = set.fields.iter().map(|field| table.field(field).map(|field| field.id));
                let fields: IndexSet<_> = fields.collect::<Result<_>>().map_err(|error| error.at(name))?;
                sources.insert(name.clone(), Sources { table: table.id, fields: fields.into_iter().collect() });
            }
            let (id, status, published_versions) = (AppId::default(), AppStatus::Draft, Vec::new());
            let mut app =
                db.find_app(&name)?.unwrap_or(App { id, name, status, latest_version: 0, published_versions });
            app.latest_version += 1;
            db.save_app(&mut app)?;
            let (number, added_by) = (app.latest_version, cx.actor.name.clone());
            let version = AppVersion { number, manifest, sources, added_by, added_at: cx.now() };
            cx.audit(format!("added version {number} of the app {}", app.name));
            db.add_app_version(app.id, &version).map(|()| AppDetail { app, version })
        })
    }
}

/// Lists the apps.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ListApps {}

impl Operation for ListApps {
    type Reply = Page<App>;
    const ABOUT: About = About::new("apps.list", Need::READ, "list apps");

    fn run(self, cx: &Context) -> Result<Page<App>> {
        cx.read(|db| visible(cx, db)).map(Page::whole)
    }
}

/// Shows an app with one of its versions.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ShowApp {
    /// The app's name.
    pub app: String,
    /// By default the one that viewers run, or else the latest.
    pub version: Option<u32>,
}

impl Operation for ShowApp {
    type Reply = AppDetail;
    const ABOUT: About = About::new("apps.show", Need::READ, "see an app");

    fn run(self, cx: &Context) -> Result<AppDetail> {
        cx.read(|db| {
            let app = db.app(&self.app)?;
            let version = db.app_version(&app, self.version.or(app.live_version()).unwrap_or(app.latest_version))?;
            Ok(AppDetail { app, version })
        })
    }
}

/// The apps within the actor's scope.
pub fn visible(cx: &Context, db: &crate::store::Db) -> Result<Vec<App>> {
    let mut apps = Vec::new();
    for app in db.apps()?.into_iter().filter(|_| !cx.actor.only_proposes()) {
        if crate::engine::sees_app(&cx.actor, db, &app)? {
            apps.push(app);
        }
    }
    Ok(apps)
}
