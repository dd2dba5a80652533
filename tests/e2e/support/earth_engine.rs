//! A workspace whose configuration names a mock of Earth Engine.

use std::path::PathBuf;

use super::*;

pub struct EarthEngine {
    pub service: Service,
    pub space: Space,
}

impl EarthEngine {
    pub fn start() -> Self {
        let space = Space::new();
        std::fs::create_dir(space.outside("geowarrant")).unwrap();
        let service = Service::start(|host| {
            let mut command = python();
            command.arg(Self::script("mock")).arg(host).arg(space.outside("geowarrant"));
            command
        });
        Self { service, space }
    }

    pub fn script(name: &str) -> PathBuf {
        repository().join(format!("tests/oracles/earth_engine/{name}.py"))
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.space.outside("geowarrant").join(name)
    }

    pub fn serve_writable(&self) -> Server {
        self.space.serve_with(&[
            "--allow-write",
            "ee://projects/my-project",
            "--allow-write",
            "drive://",
            "--allow-write",
            "gs://bucket",
        ])
    }

    /// Replaces the line that names the credentials.
    pub fn sign_in(&self, lines: &str) {
        let start = format!("[earth_engine]\nproject = 'my-project'\nendpoint = '{}'", self.service.url());
        std::fs::write(self.file("geowarrant.toml"), format!("{start}\n{lines}\n")).unwrap();
    }

    pub fn misbehave(&self, faults: Value) {
        std::fs::write(self.file("faults.json"), faults.to_string()).unwrap();
    }

    /// The requests since it was last asked, whose paths end so. Their expressions are trees, and numbers are all floats.
    pub fn asked(&self, ending: &str) -> Vec<Value> {
        let log = std::fs::read_to_string(self.file("log.jsonl")).unwrap_or_default();
        std::fs::write(self.file("log.jsonl"), "").unwrap();
        let read = |line: &str| {
            let mut request = serde_json::from_str(line).unwrap();
            floats(&mut request);
            request
        };
        log.lines().map(read).filter(|request| request["path"].as_str().unwrap().ends_with(ending)).collect()
    }

    /// What Google's client prints for these arguments of `official.py`.
    pub fn official(&self, arguments: &[&str]) -> String {
        succeed(self.space.python().arg(Self::script("official")).arg(self.file("")).args(arguments))
    }
}

fn floats(value: &mut Value) {
    match value {
        Value::Number(number) => *value = json!(number.as_f64()),
        Value::Array(items) => items.iter_mut().for_each(floats),
        Value::Object(members) => members.values_mut().for_each(floats),
        _ => {}
    }
}
