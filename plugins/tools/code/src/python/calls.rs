//! Tools as functions, and what the session keeps of each call.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use geowarrant_kit::prelude::*;
use geowarrant_kit::tools;
use monty_types::{ExcType, ExtFunctionResult, MontyException, MontyObject, MontyUuid};

use super::ee::{self, EarthEngine, Outcome};
use super::source::{FAILURE, MAP_TOOL};
use super::values;
use super::values::Keywords;
use crate::history::History;

const MOST_CALLS: u32 = 1000;
/// For a tool whose name is in a variable.
const BY_NAME: &str = "call_tool";
/// A call that is killed loses no more of its history than this.
const SAVE_EVERY: Duration = Duration::from_secs(1);

pub struct Caller<'a> {
    history: &'a mut History,
    /// The bytes that the history has left.
    room: usize,
    saved_at: Option<Instant>,
    deadline: Option<Instant>,
    tools: OnceCell<Vec<String>>,
    /// By the message of the exception that each became.
    failures: HashMap<String, Value>,
    pub earth_engine: EarthEngine,
    pub count: u32,
    pub written: Vec<String>,
}

impl<'a> Caller<'a> {
    pub fn new(history: &'a mut History, room: usize, deadline: Option<Instant>, earth_engine: EarthEngine) -> Self {
        let (tools, failures) = Default::default();
        Self { history, room, saved_at: None, deadline, tools, failures, earth_engine, count: 0, written: Vec::new() }
    }

    pub fn offers(&self, name: &str) -> bool {
        let list = || directory::describe("tool_names").and_then(|names| from_json(&names)).unwrap_or_default();
        [BY_NAME, MAP_TOOL, FAILURE].contains(&name)
            || ee::HELPERS.contains(&name)
            || self.tools.get_or_init(list).iter().any(|tool| tool == name)
    }

    pub fn failure_behind(&self, message: Option<&str>) -> Option<&Value> {
        self.failures.get(message?)
    }

    /// An error here is a limit, which code cannot catch.
    pub fn answer(
        &mut self,
        receiver: Option<MontyUuid>,
        name: &str,
        given: &[MontyObject],
        keywords: &Keywords,
    ) -> Result<ExtFunctionResult, MontyException> {
        let built = match receiver {
            Some(receiver) => Some(self.earth_engine.call(receiver, name, given, keywords)),
            None => ee::HELPERS.contains(&name).then(|| self.earth_engine.help(name, given, keywords)),
        };
        let expression = match built {
            Some(Ok(Outcome::Value(value))) => return Ok(ExtFunctionResult::Return(value)),
            Some(Err(error)) => return Ok(ExtFunctionResult::Error(error)),
            Some(Ok(Outcome::Compute(expression))) => Some(expression),
            None => None,
        };
        let outcome = match (name, given) {
            _ if expression.is_none() && !self.offers(name) => return Ok(ExtFunctionResult::NotFound(name.to_owned())),
            (FAILURE, [exception]) => Ok(self.details_of(exception)),
            _ if self.count >= MOST_CALLS => {
                let remedy = "Go on in another call, or let jobs run a batch";
                return Err(MontyException::runtime_error(format!(
                    "Code may call {MOST_CALLS} tools at a time. {remedy}."
                )));
            }
            _ if expression.is_some() => self
                .send(ee::COMPUTE_TOOL, &Value::from_iter([("expression", expression)]))
                .map(|mut result| values::from_json(result["value"].take())),
            (BY_NAME, [MontyObject::String(tool)]) => self.call(tool, keywords),
            (BY_NAME, _) => Err(type_error(format!("Write {BY_NAME}(\"raster_info\", uri=...)."))),
            (MAP_TOOL, []) => self.call("map", keywords),
            (tool, []) => self.call(tool, keywords),
            (tool, _) => Err(type_error(format!("{tool} takes keywords only, as in {tool}(uri=...)."))),
        };
        Ok(outcome.map_or_else(ExtFunctionResult::Error, ExtFunctionResult::Return))
    }

    fn call(&mut self, tool: &str, keywords: &Keywords) -> Result<MontyObject, MontyException> {
        let mut arguments =
            values::to_json(&MontyObject::dict(keywords.to_vec()), |object| self.earth_engine.serialised(object))
                .map_err(type_error)?;
        ee::layers::load_all(tool, &mut arguments, |request| self.send(ee::layers::LOAD_TOOL, &request))?;
        self.send(tool, &arguments).map(values::from_json)
    }

    fn send(&mut self, tool: &str, arguments: &Value) -> Result<Value, MontyException> {
        let seconds = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()).as_secs_f64());
        self.count += 1;
        call::begin_step(&format!("{tool} (call {})", self.count), 1.0 - 0.75_f64.powi(self.count as i32));
        let parse = |text: &str| from_json::<Value>(text).unwrap_or_default();
        let answer =
            tools::call(tool, &arguments.to_string(), seconds).map_err(|failure| self.raise(parse(&failure)))?;
        let content = parse(&answer.content);
        // Code seldom looks at them, and they may say that its result is wrong.
        for warning in list(&content["warnings"]).iter().filter(|warning| warning["code"] != "truncated") {
            call::warn(text(&warning["code"]), format!("{tool}: {}", text(&warning["message"])));
        }
        self.keep(&content, answer.step.as_deref().map(parse));
        Ok(content)
    }

    fn raise(&mut self, failure: Value) -> MontyException {
        let message = format!("{}: {}", text(&failure["code"]), text(&failure["message"]));
        self.failures.insert(message.clone(), failure);
        MontyException::runtime_error(message)
    }

    /// Anything else is given back, and then has its own attributes or none.
    fn details_of(&self, exception: &MontyObject) -> MontyObject {
        let MontyObject::Exception { arg, .. } = exception else { return exception.clone() };
        let Some(failure) = self.failure_behind(arg.as_deref()) else { return exception.clone() };
        let fields =
            [failure["code"].clone(), failure["message"].clone(), list(&failure["decisions"]).into(), failure.clone()];
        MontyObject::NamedTuple {
            type_name: "ToolError".to_owned(),
            field_names: super::source::FAILURE_FIELDS.map(str::to_owned).into(),
            values: fields.map(values::from_json).into(),
        }
    }

    fn keep(&mut self, content: &Value, step: Option<Value>) {
        let cell = self.history.current();
        for key in list(&content["justifications"]).iter().filter_map(|reason| reason["key"].as_str()) {
            if !cell.reasons.iter().any(|known| known == key) {
                cell.reasons.push(key.to_owned());
            }
        }
        let Some(mut step) = step else { return };
        for output in list(&step["outputs"]) {
            let name = output["handle"].as_str().unwrap_or(text(&output["name"])).to_owned();
            self.written.retain(|earlier| *earlier != name);
            self.written.push(name);
        }
        // One of `outputs` again.
        step.as_object_mut().into_iter().for_each(|fields| drop(fields.shift_remove("output")));
        match self.room.checked_sub(report::size_of(&step) + 1) {
            Some(left) => {
                self.room = left;
                cell.steps.push(step);
            }
            None => self.history.is_cut = true,
        }
        if self.saved_at.is_none_or(|time| time.elapsed() > SAVE_EVERY) && self.history.save().is_ok() {
            self.saved_at = Some(Instant::now());
        }
    }
}

fn type_error(message: String) -> MontyException {
    MontyException::new(ExcType::TypeError, Some(message))
}
