//! A server on a pipe, spoken to in plain JSON-RPC so that tests see exactly what a client would.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use super::{Value, json, with};

pub struct Server {
    pub process: Child,
    input: Option<ChildStdin>,
    lines: Receiver<String>,
    /// Messages that arrived while another was awaited.
    pub inbox: Vec<Value>,
    last_id: u64,
}

impl Server {
    pub fn start(command: &mut Command) -> Self {
        let mut server = Self::spawn(command);
        server.initialize("2025-11-25");
        server
    }

    /// Without a handshake.
    pub fn spawn(command: &mut Command) -> Self {
        let mut process =
            command.args(["--log-level", "error"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, (sender, lines)) = (BufReader::new(process.stdout.take().unwrap()), channel());
        std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { input: process.stdin.take(), process, lines, inbox: Vec::new(), last_id: 0 }
    }

    pub fn initialize(&mut self, revision: &str) -> Value {
        self.initialize_as(revision, "test", "1")
    }

    pub fn tools(&mut self) -> Vec<Value> {
        serde_json::from_value(self.request("tools/list", json!({}))["result"]["tools"].take()).unwrap()
    }

    pub fn initialize_as(&mut self, revision: &str, name: &str, version: &str) -> Value {
        let client =
            json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": {"name": name, "version": version}});
        let reply = self.request("initialize", client);
        self.notify("notifications/initialized", json!({}));
        reply["result"].clone()
    }

    pub fn write_line(&mut self, line: impl std::fmt::Display) {
        self.input.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write_line(json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write_line(json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    /// Every line of standard output passes through here, and must be strict JSON-RPC.
    pub fn wait_for(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(index) = self.inbox.iter().position(&wanted) {
                return self.inbox.remove(index);
            }
            let line = self.lines.recv_timeout(Duration::from_secs(120)).expect("the server answers");
            let message: Value =
                serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON on standard output: {line}"));
            assert_eq!(message["jsonrpc"], "2.0");
            self.inbox.push(message);
        }
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.wait_for(|message| message["id"] == id)
    }

    /// Starts a call, whose progress token is its id.
    pub fn begin(&mut self, tool: &str, arguments: &Value) -> u64 {
        self.send(
            "tools/call",
            json!({"name": tool, "arguments": arguments, "_meta": {"progressToken": self.last_id + 1}}),
        )
    }

    /// Starts a call and waits until it is at work.
    pub fn begin_and_see_progress(&mut self, tool: &str, arguments: &Value) -> u64 {
        let id = self.begin(tool, arguments);
        let first = self.wait_for(|message| message["params"]["progressToken"] == id || message["id"] == id);
        assert_eq!(first["method"], "notifications/progress", "{first}");
        id
    }

    pub fn reply(&mut self, id: u64) -> Reply {
        Reply(self.wait_for(|message| message["id"] == id)["result"].take())
    }

    pub fn call(&mut self, tool: &str, arguments: &Value) -> Reply {
        let id = self.begin(tool, arguments);
        self.reply(id)
    }

    /// The arguments with an answer to whatever the gate asks, every hazard acknowledged; or the reply, if it does not ask.
    pub fn answer(&mut self, tool: &str, arguments: &Value) -> Result<Value, Reply> {
        self.call(tool, arguments).answered(arguments)
    }

    /// The hazards that the gate raises. The call must otherwise be sound.
    #[track_caller]
    pub fn hazards(&mut self, tool: &str, arguments: &Value) -> Vec<String> {
        let reply = self.call(tool, arguments);
        if reply.details()["code"] != "justification_required" {
            reply.ok();
            return Vec::new();
        }
        reply.hazards().into_iter().map(str::to_owned).collect()
    }

    /// For tests of what lies behind the gate.
    pub fn justified(&mut self, tool: &str, arguments: &Value) -> Reply {
        self.answer(tool, arguments).map_or_else(|reply| reply, |answered| self.call(tool, &answered))
    }

    pub fn run_code(&mut self, session: &str, code: &str) -> Reply {
        self.call("run_code", &json!({"code": code, "session": session}))
    }

    pub fn provenance(&mut self, action: &str, more: Value) -> Reply {
        self.call("provenance", &with(&json!({"action": action}), more))
    }

    /// The statistics of band 1.
    #[track_caller]
    pub fn stats(&mut self, uri: &str) -> Value {
        self.call("raster_stats", &json!({"uri": uri})).ok()["band_stats"][0].take()
    }

    /// A resource's content, or else the error.
    pub fn try_read(&mut self, uri: &str) -> Result<Value, Value> {
        let mut reply = self.request("resources/read", json!({"uri": uri}));
        let text = reply["result"]["contents"][0]["text"].as_str().map(|text| serde_json::from_str(text).unwrap());
        text.ok_or_else(|| reply["error"].take())
    }

    #[track_caller]
    pub fn read(&mut self, uri: &str) -> Value {
        self.try_read(uri).unwrap()
    }

    /// The attributes of a layer's first thousand features, as `vector_query` gives them.
    #[track_caller]
    pub fn rows(&mut self, source: Value) -> Vec<Value> {
        self.call("vector_query", &with(&source, json!({"limit": 1000}))).ok()["rows"].as_array().unwrap().clone()
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    /// The process id of this server's own host.
    pub fn host(&self) -> Option<u32> {
        let children = Command::new("pgrep").args(["-P", &self.process.id().to_string()]).output().unwrap();
        String::from_utf8(children.stdout).unwrap().trim().parse().ok()
    }

    pub fn signal_host(&self, signal: &str) {
        super::succeed(
            Command::new("sh").arg("-c").arg(format!("kill -s {signal} {}", self.host().expect("a host is running"))),
        );
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if matches!(self.process.try_wait(), Ok(None)) {
            let _ = Command::new("sh").arg("-c").arg(format!("kill {}", self.process.id())).status();
            let _ = self.process.wait();
        }
    }
}

/// A sound justification.
pub fn reason(domain: &str, method: &str) -> Value {
    json!({
        "domain": domain,
        "intent": "Line the data up with a survey",
        "choice": {"method": method, "rationale": "The survey was made that way", "tradeoffs": "Some detail is lost"},
        "confidence": "high",
    })
}

/// Arguments that interpolate the land cover into `out.tif`, with that hazard acknowledged.
pub fn reckless_warp() -> Value {
    let accepted = with(&reason("resampling", "cubic"), json!({"acknowledged": ["interpolates_classes"]}));
    let justifications = json!([reason("crs_datum", "EPSG:32632"), accepted]);
    with(&super::warp("landcover.tif", "EPSG:32632", "cubic"), json!({"justifications": justifications}))
}

/// The result of `tools/call`.
pub struct Reply(pub Value);

impl Reply {
    /// The arguments with an answer to what it asks, every hazard acknowledged; or itself, if it does not ask.
    pub fn answered(self, arguments: &Value) -> Result<Value, Self> {
        if self.details()["code"] != "justification_required" {
            return Err(self);
        }
        let answer = |decision: &Value| {
            let acknowledged = super::codes(&decision["findings"]);
            with(
                &reason(decision["domain"].as_str().unwrap(), decision["method"].as_str().unwrap()),
                json!({"acknowledged": acknowledged}),
            )
        };
        Ok(with(arguments, json!({"justifications": self.decisions().iter().map(answer).collect::<Value>()})))
    }

    /// The structured result of a success, which its text must repeat.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert_eq!(self.0["isError"], false, "{}", self.text());
        assert_eq!(serde_json::from_str::<Value>(self.text()).unwrap(), self.0["structuredContent"]);
        assert!(self.text().len() <= 25_000);
        self.0["structuredContent"].clone()
    }

    /// The text of a failure with this code.
    #[track_caller]
    pub fn fails(&self, code: &str) -> &str {
        assert_eq!((&self.0["isError"], &self.details()["code"]), (&json!(true), &json!(code)), "{}", self.text());
        assert_eq!(self.0["structuredContent"], Value::Null);
        assert_eq!(self.details()["message"] == self.text(), self.details()["decisions"].is_null());
        self.text()
    }

    pub fn text(&self) -> &str {
        self.0["content"][0]["text"].as_str().unwrap_or_default()
    }

    pub fn details(&self) -> &Value {
        &self.0["_meta"]["geowarrant/error"]
    }

    #[track_caller]
    pub fn decisions(&self) -> &[Value] {
        self.details()["decisions"].as_array().unwrap_or_else(|| panic!("not a refusal: {}", self.text()))
    }

    #[track_caller]
    pub fn open_domains(&self) -> Vec<&str> {
        self.decisions().iter().map(|decision| decision["domain"].as_str().unwrap()).collect()
    }

    /// Of all open decisions.
    #[track_caller]
    pub fn findings(&self) -> Vec<&Value> {
        self.decisions().iter().flat_map(|decision| decision["findings"].as_array().unwrap()).collect()
    }

    #[track_caller]
    pub fn finding(&self, code: &str) -> &Value {
        self.findings()
            .into_iter()
            .find(|finding| finding["code"] == code)
            .unwrap_or_else(|| panic!("no {code} in: {}", self.text()))
    }

    #[track_caller]
    pub fn hazards(&self) -> Vec<&str> {
        self.findings()
            .into_iter()
            .filter(|finding| finding["severity"] == "hazard")
            .map(|finding| finding["code"].as_str().unwrap())
            .collect()
    }

    #[track_caller]
    pub fn better(&self) -> Vec<&str> {
        let options = self.decisions().iter().flat_map(|decision| decision["better"].as_array().unwrap());
        options.map(|option| option["method"].as_str().unwrap()).collect()
    }
}
