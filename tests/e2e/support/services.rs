//! Other people's servers, on loopback for as long as a test runs.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::{repository, wait_until};

pub struct Service {
    process: Child,
    /// As `127.0.0.1:1234`.
    pub host: String,
}

impl Service {
    pub(super) fn start(command: impl FnOnce(&str) -> Command) -> Self {
        Self::start_at(free_address(), command)
    }

    fn start_at(host: String, command: impl FnOnce(&str) -> Command) -> Self {
        let service =
            Self { process: command(&host).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(), host };
        wait_until("the service listens", || TcpStream::connect(&service.host).is_ok());
        service
    }

    /// A STAC API of the collection and the ItemCollection.
    pub fn rustac(files: [&Path; 2]) -> Self {
        Self::start(|host| {
            let mut command = Command::new(repository().join("target/tools/venv/bin/rustac"));
            command.args(["serve", "--addr", host]).args(files);
            command
        })
    }

    /// OGC API Features over one GeoJSON file, as the collection `places`, in pages of up to seven.
    pub fn pygeoapi(file: &Path) -> Self {
        Self::start(|host| {
            let mut command = super::python();
            command.arg(repository().join("tests/oracles/features_server.py")).arg(host).arg(file);
            command
        })
    }

    /// An S3 whose buckets are the folders in `folder`.
    pub fn minio(folder: &Path, [user, password]: [&str; 2]) -> Self {
        let service = Self::start(|host| {
            let mut command = Command::new("minio");
            command.args(["server", "--quiet", "--address", host]).arg(folder).env("HOME", folder.parent().unwrap());
            command.envs([
                ("MINIO_ROOT_USER", user),
                ("MINIO_ROOT_PASSWORD", password),
                ("MINIO_UPDATE", "off"),
                ("MINIO_BROWSER", "off"),
            ]);
            command
        });
        let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
        wait_until("it is ready", || agent.get(format!("{}/minio/health/cluster", service.url())).call().is_ok());
        service
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.host)
    }
}

fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

#[cfg(feature = "temporal")]
impl Service {
    /// Temporal's development server, with its database in `folder`. A restart names its old address.
    pub fn temporal(folder: &Path, host: Option<&str>) -> Self {
        let service = Self::start_at(host.map_or_else(free_address, str::to_owned), |host| {
            let mut command = Command::new("temporal");
            command.args([
                "server",
                "start-dev",
                "--headless",
                "--ip",
                "127.0.0.1",
                "--port",
                &host["127.0.0.1:".len()..],
            ]);
            command.arg("--db-filename").arg(folder.join("temporal.db")).env("TEMPORAL_VERSION_CHECK_DISABLED", "1");
            command
        });
        wait_until("it is ready", || service.client("workflow list").output().unwrap().status.success());
        service
    }

    /// Through Temporal's own client. Words are split at spaces.
    pub fn ask(&self, line: &str) -> super::Value {
        serde_json::from_str(&super::succeed(&mut self.client(line))).unwrap()
    }

    /// Of each run of a job's workflow.
    pub fn histories(&self, job: &super::Value) -> Vec<super::Value> {
        let id = format!("geowarrant-{}", job["job_id"].as_str().unwrap());
        let show = |run: &super::Value| {
            self.ask(&format!("workflow show -w {id} -r {}", run["execution"]["runId"].as_str().unwrap()))
        };
        self.ask("workflow list").as_array().unwrap().iter().map(show).collect()
    }

    fn client(&self, line: &str) -> Command {
        let mut command = Command::new("temporal");
        command.args(line.split(' ')).args(["--address", &self.host, "--output", "json"]);
        command.env("TEMPORAL_VERSION_CHECK_DISABLED", "1");
        command
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
