use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::{Actor, Need};
use crate::domain::error::{Code, Error, Result};
use crate::domain::guardrail::task::Task;
use crate::domain::ids::TaskId;
use crate::domain::limits;
use crate::domain::log::Topic;
use crate::domain::page::{Page, Paging};
use crate::domain::text::words;
use crate::engine::{About, Context, Operation};
use crate::store::Db;

/// Sets an agent a task, which it then names with its risky calls.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct AddTask {
    /// The name of the agent that is to do it.
    pub agent: String,
    /// What the agent is to do, in a line.
    pub title: String,
    /// More about it, in words.
    pub description: Option<String>,
}

impl Operation for AddTask {
    type Reply = Task;
    const ABOUT: About = About::new("tasks.add", Need::Person, "write a task");

    fn run(self, cx: &Context) -> Result<Task> {
        let Self { agent, title, description } = self;
        limits::check_bytes(
            "The task",
            title.len() + description.as_ref().map_or(0, String::len),
            limits::PROPOSAL_BYTES,
        )?;
        if title.trim().is_empty() {
            return Err(Error::invalid("A task needs a title. Say in a line what the agent is to do."));
        }
        cx.write(Topic::Cards, |db| {
            let agents: Vec<Actor> =
                db.actors()?.into_iter().chain([Actor::cli()]).filter(|it| !it.is_person()).collect();
            if agents.iter().all(|known| known.name != agent) {
                let nearest = words::nearest(&agent, agents.iter().map(|known| known.name.as_str()));
                let name = words::excerpt(&agent);
                return Err(Error::not_found(format!(
                    "There is no agent '{name}'.{nearest} To add it: loupe actors add {name} --kind agent"
                )));
            }
            let (id, created_by, created_at) = (db.next_task_id()?, cx.actor.name.clone(), cx.now());
            cx.audit(format!("set {agent} the task {id}"));
            let task = Task { id, agent, title, description, created_by, created_at, closed_by: None, closed_at: None };
            db.save_task(&task).map(|()| task)
        })
    }
}

/// Open tasks, oldest first. An agent sees its own only.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListTasks {
    /// Only this agent's tasks.
    pub agent: Option<String>,
    /// The closed ones instead.
    pub closed: bool,
    /// Which page to return.
    #[serde(flatten)]
    pub paging: Paging,
}

impl Operation for ListTasks {
    type Reply = Page<Task>;
    const ABOUT: About = About::new("tasks.list", Need::READ, "list tasks");

    fn run(self, cx: &Context) -> Result<Page<Task>> {
        let agent = if cx.actor.is_person() { self.agent.as_deref() } else { Some(cx.actor.name.as_str()) };
        cx.read(|db| db.tasks(agent, !self.closed, self.paging.slice()?))
    }
}

/// After this, no call can name the task.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CloseTask {
    /// The task's id.
    pub id: TaskId,
}

impl Operation for CloseTask {
    type Reply = Task;
    const ABOUT: About = About::new("tasks.close", Need::Person, "close a task");

    fn run(self, cx: &Context) -> Result<Task> {
        let missing = || Error::not_found(format!("There is no task {}. See `loupe tasks list`.", self.id));
        cx.write(Topic::Cards, |db| match db.task(self.id)?.ok_or_else(missing)? {
            task if task.is_open() => {
                cx.audit(format!("closed the task {} of {}", task.id, task.agent));
                let task = task.closed(&cx.actor.name, cx.now());
                db.save_task(&task).map(|()| task)
            }
            closed => Ok(closed),
        })
    }
}

/// The task that the call names, which has to be open and the caller's own.
pub(super) fn named(cx: &Context, db: &Db, is_needed: bool) -> Result<Option<Task>> {
    let agent = &cx.actor.name;
    let problem = match cx.mandate.task_id.map(|id| db.task(id).map(|task| (id, task))).transpose()? {
        None if is_needed => "this call names none".into(),
        None => return Ok(None),
        Some((_, Some(task))) if task.agent == *agent && task.is_open() => return Ok(Some(task)),
        Some((id, Some(task))) if task.agent == *agent => format!("task {id} is closed"),
        Some((id, _)) => format!("{agent} has no task {id}"),
    };
    let message = format!(
        "The guardrail checks this against the agent's task, and {problem}. Name an open one (--task, or taskId). \
         A person sets one with: loupe tasks add --agent {agent} --title …"
    );
    Err(Error::new(Code::GuardrailContextRequired, message))
}
