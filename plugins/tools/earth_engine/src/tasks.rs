//! `ee_tasks`: the project's exports.

use geowarrant_kit::prelude::*;

use crate::service::{self, Request};

/// As Google's client asks for.
const PAGE_SIZE: &str = "500";

/// List Earth Engine's tasks, such as exports, the newest first. ee_manage cancels one.
#[input]
pub struct EeTasks {
    /// Only the task with this id.
    id: Option<String>,
    /// Only those whose description has this text.
    description: Option<String>,
    /// Only those that are waiting or running.
    #[arg(default)]
    active: bool,
    /// The most tasks to give.
    #[arg(range = 1..=500, default = 20)]
    limit: usize,
}

/// A task.
#[value]
pub struct Task {
    /// What ee_tasks and ee_manage know it by.
    pub id: String,
    /// The name that Earth Engine shows for the task.
    description: String,
    /// PENDING, RUNNING, CANCELLING, SUCCEEDED, FAILED or CANCELLED.
    pub state: String,
    /// Such as EXPORT_IMAGE.
    kind: String,
    /// When it was made.
    created_at: String,
    /// How much is done, from 0 to 1.
    #[field(omit_if_empty)]
    progress: Option<f64>,
    /// Why it failed.
    #[field(omit_if_empty)]
    error: Option<String>,
    /// Where its result is.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    destinations: Vec<String>,
    /// The compute that it has used, in EECU-seconds.
    #[field(omit_if_empty)]
    eecu_seconds: Option<f64>,
}

#[output]
pub struct Tasks {
    /// The newest first.
    tasks: Vec<Task>,
    /// There are older ones.
    has_more: bool,
}

impl Task {
    pub fn of(operation: &Value) -> Self {
        let (facts, owned) = (&operation["metadata"], |value: &Value| clip(text(value), 600));
        Self {
            id: text(&operation["name"]).rsplit('/').next().unwrap_or_default().to_owned(),
            description: owned(&facts["description"]),
            state: if operation["error"].is_object() && facts["state"] != "CANCELLED" {
                "FAILED".to_owned()
            } else {
                owned(&facts["state"])
            },
            kind: owned(&facts["type"]),
            created_at: owned(&facts["createTime"]),
            progress: facts["progress"].as_f64(),
            error: operation["error"].get("message").map(owned),
            destinations: list(&facts["destinationUris"]).iter().map(owned).collect(),
            eecu_seconds: facts["batchEecuUsageSeconds"].as_f64(),
        }
    }

    /// The name of its operation.
    pub fn route(id: &str) -> Result<String> {
        let id = id.trim().rsplit('/').next().unwrap_or_default();
        match !id.is_empty() && id.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_".contains(&c)) {
            true => Ok(format!("{}/operations/{id}", service::project()?)),
            false => Err(err_argument!("{:?} is no task's id. ee_tasks lists them.", clip(id, 60))),
        }
    }

    pub fn read(id: &str) -> Result<Self> {
        Ok(Self::of(&Request::get(Self::route(id)?).send()?))
    }

    pub fn is_active(&self) -> bool {
        ["PENDING", "RUNNING"].contains(&self.state.as_str())
    }
}

impl Tool for EeTasks {
    const INDEX_LINE: Option<&str> = Some("(): Earth Engine's exports, and how they stand");
    type Output = Tasks;

    fn run(&self) -> Result<Tasks> {
        if let Some(id) = &self.id {
            return Ok(Tasks { tasks: vec![Task::read(id)?], has_more: false });
        }
        let words = self.description.as_deref().unwrap_or_default().to_lowercase();
        let is_wanted =
            |task: &Task| task.description.to_lowercase().contains(&words) && (task.is_active() || !self.active);
        let mut tasks = Vec::new();
        Request::get(format!("{}/operations", service::project()?)).with_query("pageSize", PAGE_SIZE).pages(
            "operations",
            |page| {
                tasks.extend(page.iter().map(Task::of).filter(is_wanted));
                Ok(tasks.len() <= self.limit)
            },
        )?;
        let count = tasks.len();
        tasks.truncate(self.limit);
        report::fit(&mut tasks, &mut crate::room());
        Ok(Tasks { has_more: tasks.len() < count, tasks })
    }
}
