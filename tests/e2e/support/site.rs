//! A server over HTTP on loopback, and its callers.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use ureq::http::{Request, Response};

use super::{Reply, Space, Value, json, succeed, wait_until, with};

pub struct Site {
    pub process: Child,
    /// Without a closing slash.
    pub base: String,
    log: Arc<Mutex<Vec<String>>>,
}

#[derive(Clone)]
pub struct Caller {
    base: String,
    pub token: String,
    agent: ureq::Agent,
}

impl Space {
    /// Gives the token. `alice` gets this workspace, and anyone else a folder outside it.
    pub fn add_tenant(&self, name: &str) -> String {
        succeed(self.command().args(["tenant", "add", name, "--workspace"]).arg(self.folder_of(name))).trim().to_owned()
    }

    pub fn folder_of(&self, tenant: &str) -> PathBuf {
        if tenant == "alice" { self.path("") } else { self.outside(tenant) }.components().collect()
    }

    /// Right after `add_tenant`, keys go to that tenant.
    pub fn configure_more(&self, text: &str) {
        self.configure(std::fs::read_to_string(self.config_file()).unwrap_or_default() + text + "\n");
    }

    pub fn serve_http(&self, flags: &[&str]) -> Site {
        Site::start(self.command().args(["serve", "--transport", "http", "--port", "0"]).args(flags))
    }
}

/// The names in a folder, less geowarrant's own.
pub fn files_of(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        folder.read_dir().into_iter().flatten().map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| name != ".preflight");
    names.sort();
    names
}

impl Site {
    pub fn start(command: &mut Command) -> Self {
        let mut process = command.stdin(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let (lines, log) = (BufReader::new(process.stderr.take().unwrap()).lines(), Arc::new(Mutex::new(Vec::new())));
        let mut site = Self { process, base: String::new(), log: log.clone() };
        std::thread::spawn(move || lines.map_while(Result::ok).for_each(|line| log.lock().unwrap().push(line)));
        wait_until("the server listens", || !site.logged("listening").is_empty());
        site.base = format!("http://{}", site.logged("listening")[0]["address"].as_str().unwrap());
        site
    }

    /// The lines with this message. Every line must be JSON.
    pub fn logged(&self, message: &str) -> Vec<Value> {
        let parse = |line: &String| serde_json::from_str::<Value>(line).unwrap_or_else(|_| panic!("not JSON: {line}"));
        let lines = self.log.lock().unwrap().clone();
        lines.iter().map(parse).filter(|line| line["message"] == message).collect()
    }

    pub fn whole_log(&self) -> String {
        self.log.lock().unwrap().join("\n")
    }

    /// An empty token is not sent.
    pub fn caller(&self, token: &str) -> Caller {
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
        let agent = config.timeout_global(Some(std::time::Duration::from_secs(180))).build().into();
        Caller { base: self.base.clone(), token: token.to_owned(), agent }
    }

    /// The process ids of this server's hosts on a folder.
    pub fn hosts(&self, workspace: &Path) -> Vec<String> {
        let children = Command::new("pgrep").args(["-P", &self.process.id().to_string()]).output().unwrap().stdout;
        let works_there =
            |pid: &&str| std::fs::read_link(format!("/proc/{pid}/cwd")).is_ok_and(|folder| folder == workspace);
        String::from_utf8(children).unwrap().lines().filter(works_there).map(str::to_owned).collect()
    }

    pub fn signal(signal: &str, pid: impl std::fmt::Display) {
        succeed(Command::new("sh").arg("-c").arg(format!("kill -s {signal} {pid}")));
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        // The second signal cuts the draining short.
        while matches!(self.process.try_wait(), Ok(None)) {
            let _ = Command::new("sh").arg("-c").arg(format!("kill {}", self.process.id())).status();
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
    }
}

impl Caller {
    pub fn send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: impl ureq::AsSendBody,
    ) -> Response<Vec<u8>> {
        let mut request = Request::builder().method(method).uri(format!("{}{path}", self.base));
        let authorization = format!("Bearer {}", self.token);
        for (name, value) in
            headers.iter().chain([("authorization", authorization.as_str())].iter().filter(|_| !self.token.is_empty()))
        {
            request = request.header(*name, *value);
        }
        let response = self.agent.run(request.body(body).unwrap()).unwrap();
        response.map(|mut body| body.with_config().limit(1 << 30).read_to_vec().unwrap())
    }

    pub fn get(&self, path: &str) -> Response<Vec<u8>> {
        self.send("GET", path, &[], ())
    }

    pub fn put(&self, path: &str, content: impl AsRef<[u8]>) -> u16 {
        self.send("PUT", path, &[], content.as_ref()).status().as_u16()
    }

    pub fn post(&self, headers: &[(&str, &str)], method: &str, params: Value) -> Response<Vec<u8>> {
        let usual = [("content-type", "application/json"), ("accept", "application/json, text/event-stream")];
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        self.send("POST", "/mcp", &[headers, &usual].concat(), message.to_string())
    }

    /// In the revision without sessions.
    pub fn try_request(&self, headers: &[(&str, &str)], method: &str, params: Value) -> Response<Vec<u8>> {
        let name = ["name", "uri", "taskId"].iter().find_map(|key| params[key].as_str());
        let mut headers = [headers, &[("mcp-protocol-version", "2026-07-28"), ("mcp-method", method)]].concat();
        headers.extend(name.map(|name| ("mcp-name", name)));
        let extensions =
            if method.starts_with("tasks/") { json!({"io.modelcontextprotocol/tasks": {}}) } else { json!({}) };
        let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {"extensions": extensions}});
        self.post(&headers, method, with(&params, json!({"_meta": meta})))
    }

    /// The status of a harmless request.
    pub fn status(&self) -> u16 {
        self.try_request(&[], "prompts/list", json!({})).status().as_u16()
    }

    /// No reply may name the server's folders, unless the request did.
    pub fn request(&self, method: &str, params: Value) -> Value {
        let body = String::from_utf8(self.try_request(&[], method, params.clone()).into_body()).unwrap();
        let temporary = std::env::temp_dir().canonicalize().unwrap().display().to_string();
        assert!(
            self.token.is_empty()
                || !body.contains(&temporary)
                || params.to_string().replace("%2F", "/").contains(&temporary),
            "{body}"
        );
        let last = body.lines().filter_map(|line| line.strip_prefix("data:")).next_back().unwrap_or(&body);
        serde_json::from_str(last).unwrap_or_else(|_| panic!("not JSON: {body}"))
    }

    #[track_caller]
    pub fn call(&self, tool: &str, arguments: &Value) -> Reply {
        let mut reply = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        assert!(reply["result"].is_object(), "{reply}");
        Reply(reply["result"].take())
    }

    pub fn justified(&self, tool: &str, arguments: &Value) -> Reply {
        self.call(tool, arguments).answered(arguments).map_or_else(|reply| reply, |answered| self.call(tool, &answered))
    }

    /// Gives its id.
    pub fn start_job(&self, tool: &str, arguments: &Value) -> Value {
        self.justified(tool, &with(arguments, json!({"background": true}))).ok()["job_id"].take()
    }

    pub fn job(&self, action: &str, id: &Value) -> Reply {
        self.call("jobs", &json!({"action": action, "job_id": id}))
    }
}
