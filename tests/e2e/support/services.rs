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
    fn start(command: impl FnOnce(&str) -> Command) -> Self {
        let host = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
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

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
