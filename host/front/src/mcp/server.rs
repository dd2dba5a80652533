//! Tools, prompts and resources over MCP. Lists come from the manifests, so they never wait for a host.

use std::sync::Arc;
use std::time::Duration;

use super::replies::{to_protocol_error, to_result, to_task_error};
use geowarrant_protocol::plugins::{CALL_TOOL, ResourceEntry, manifest, prompt_named};
use geowarrant_protocol::{Error, Object, Request, Result, err_argument};
use geowarrant_workspace::store;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CancelTaskParams, CompleteRequestParams, CompleteResult, CompletionInfo,
    CreateTaskResult, GetPromptRequestParams, GetPromptResponse, GetPromptResult, GetTaskParams, GetTaskResult,
    Implementation, ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult, ListToolsResult,
    PaginatedRequestParams, Prompt, PromptArgument, PromptMessage, ReadResourceRequestParams, ReadResourceResponse,
    ReadResourceResult, Reference, Resource, ResourceContents, ResourceTemplate, Role, ServerCapabilities,
    ServerConfig, UpdateTaskParams,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::confirmation::{self, Route};
use super::quirks::Quirks;
use super::running_call::{ClientGone, RunningCall, Step, Waiting};
use super::{instructions, tasks, tool_list};
use crate::supervisor::{Reply, Supervisor};

const JSON: &str = "application/json";
const APPS_EXTENSION: &str = "io.modelcontextprotocol/ui";

/// Serves until the client closes standard input.
pub async fn serve_stdio(supervisor: Arc<Supervisor>) -> Result<()> {
    match Server(supervisor, Waiting::default()).serve(rmcp::transport::stdio()).await {
        Ok(service) => service.waiting().await.map(drop).map_err(Error::internal),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(cause) => Err(err_argument!("The client did not open an MCP session: {cause}.")),
    }
}

pub(super) struct Server(pub Arc<Supervisor>, pub Waiting);

impl Server {
    async fn ask(&self, request: Request, context: &RequestContext<RoleServer>) -> Result<Reply> {
        let (mut call, _watch) = (RunningCall::begin(&self.0, request), ClientGone::watch(context));
        loop {
            if let Step::Ended(reply) = call.attend(context, None).await {
                return reply;
            }
        }
    }

    async fn call(
        &self,
        params: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse> {
        let (mut tool, mut arguments) = (params.name.to_string(), params.arguments.clone().unwrap_or_default());
        let is_wrapped = tool == CALL_TOOL;
        if is_wrapped {
            (tool, arguments) = tool_list::unwrap(&self.0.catalog, arguments)?;
        }
        let entry = self.0.catalog.tools.get(&tool);
        // Only such a tool's output schema has room for a job's id.
        let patience = Quirks::of(context).patience.filter(|_| entry.is_some_and(|tool| tool.can_be_job));
        self.attend(tool, arguments, params, patience, context).await.map_err(|error| {
            match entry.filter(|_| is_wrapped) {
                Some(tool) => tool_list::with_schema(error, tool),
                None => error,
            }
        })
    }

    /// Starts the call, or hands the person's answer to the one that waits for it.
    async fn attend(
        &self,
        tool: String,
        arguments: Object,
        params: CallToolRequestParams,
        patience: Option<Duration>,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse> {
        let (account, mut until) = (&self.0.account, patience.map(|patience| Instant::now() + patience));
        let as_job = until.map(|_| (tool.clone(), arguments.clone()));
        let digest =
            if self.0.settings.confirm_hazards { store::digest(&json!([tool, arguments])) } else { String::new() };
        let _watch = ClientGone::watch(context);
        let mut call = match &params.request_state {
            None => RunningCall::begin(&self.0, Request::Call { tool, arguments }),
            Some(ticket) => {
                let (call, question) = self.1.resume(ticket, &digest)?;
                let _ = question.reply.send(confirmation::given(params.input_responses.as_ref(), account, context));
                call
            }
        };
        let reply = loop {
            match (call.attend(context, until).await, confirmation::route(context)) {
                (Step::Ended(reply), _) => break reply?,
                (Step::RunsOn, _) => match as_job.clone().zip(self.0.account.place_for_job().ok()) {
                    Some(((tool, arguments), place)) => {
                        let (work, cancel, notices) = call.into_parts();
                        break self.0.adopt(tool, arguments, place, work, cancel, notices).await?;
                    }
                    None => until = None,
                },
                (Step::Asks(_), Route::None) => {}
                (Step::Asks(question), Route::Direct) => {
                    let _ = question.reply.send(confirmation::ask_directly(&question.text, account, context).await);
                }
                (Step::Asks(question), Route::Repeated) => {
                    let text = question.text.clone();
                    return confirmation::input_required(&text, self.1.park(digest, call, question)).map(Into::into);
                }
            }
        };
        let knows_tasks = context.client_capabilities().is_some_and(|capabilities| capabilities.supports_tasks());
        Ok(match reply {
            Reply::Job(job) if knows_tasks => CallToolResponse::Task(CreateTaskResult::new(tasks::task(&job))),
            reply => to_result(Ok(reply.into_result()), Quirks::of(context)).into(),
        })
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(
            ServerCapabilities::builder()
                .enable_completions()
                .enable_tools()
                .enable_prompts()
                .enable_resources()
                .enable_tasks()
                .build(),
        )
        .with_server_info(Implementation::new("geowarrant", env!("CARGO_PKG_VERSION")))
        .with_instructions(instructions::of(&self.0.settings))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let extensions = context.client_capabilities().and_then(|capabilities| capabilities.extensions.clone());
        let has_apps = extensions.is_some_and(|extensions| extensions.contains_key(APPS_EXTENSION));
        let (mut tools, quirks) = (tool_list::listed(&self.0.catalog, &self.0.settings), Quirks::of(&context));
        for tool in &mut tools {
            let app = self
                .0
                .catalog
                .tools
                .get(&*tool.name)
                .and_then(|entry| entry.manifest.app.as_ref())
                .filter(|_| has_apps);
            tool.meta = app.and_then(|uri| serde_json::from_value(json!({"ui": {"resourceUri": uri}})).ok());
            // It would oblige every result to have `structuredContent`.
            tool.output_schema.take_if(|_| quirks.hides_content);
        }
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(self.call(params, &context).await.unwrap_or_else(|error| to_result(Err(error), Quirks::default()).into()))
    }

    async fn get_task(&self, params: GetTaskParams, _: RequestContext<RoleServer>) -> Result<GetTaskResult, ErrorData> {
        Ok(GetTaskResult::new(tasks::detailed(&self.0.jobs.find(&params.task_id).map_err(to_task_error)?)))
    }

    /// No job asks for input, so there is nothing to take.
    async fn update_task(&self, params: UpdateTaskParams, _: RequestContext<RoleServer>) -> Result<(), ErrorData> {
        self.0.jobs.find(&params.task_id).map(drop).map_err(to_task_error)
    }

    async fn cancel_task(&self, params: CancelTaskParams, _: RequestContext<RoleServer>) -> Result<(), ErrorData> {
        self.0.jobs.request_cancellation(&params.task_id).map_err(to_task_error)
    }

    /// Those whose URIs need no variable.
    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        let fixed = |ResourceEntry { uri_template, reading, mime_type, .. }: &ResourceEntry| {
            let uri = uri_template.split("{?").next().filter(|uri| !uri.contains('{'))?;
            Some(
                Resource::new(uri, &reading.manifest.name)
                    .with_description(&reading.manifest.description)
                    .with_mime_type(mime_type.as_deref().unwrap_or(JSON)),
            )
        };
        Ok(ListResourcesResult::with_all_items(self.0.catalog.templates().filter_map(fixed).collect()))
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        Ok(ListResourceTemplatesResult::with_all_items(self.0.catalog.templates().map(describe_resource).collect()))
    }

    async fn read_resource(
        &self,
        params: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let content = self
            .ask(Request::Read { uri: params.uri.clone() }, &context)
            .await
            .map_err(to_protocol_error)?
            .into_result();
        let mime_type = self.0.catalog.resource(&params.uri).ok().and_then(|(resource, _)| resource.mime_type.clone());
        let mut content = json!(content);
        let (text, meta) = match mime_type {
            Some(_) => (content["text"].as_str().unwrap_or_default().to_owned(), content["meta"].take()),
            None => (content.to_string(), Value::Null),
        };
        let (mime_type, meta) = (mime_type.or(Some(JSON.to_owned())), serde_json::from_value(meta).unwrap_or_default());
        let contents = ResourceContents::TextResourceContents { uri: params.uri, mime_type, text, meta };
        Ok(ReadResourceResult::new(vec![contents]).into())
    }

    async fn complete(
        &self,
        params: CompleteRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CompleteResult, ErrorData> {
        let Reference::Resource(template) = params.r#ref else { return Ok(CompleteResult::default()) };
        let request =
            Request::Complete { template: template.uri, variable: params.argument.name, typed: params.argument.value };
        let found = json!(self.ask(request, &context).await.map_err(to_protocol_error)?.into_result());
        let values: Vec<String> = serde_json::from_value(found["values"].clone()).unwrap_or_default();
        let total = found["total"].as_u64().unwrap_or_default() as u32;
        let has_more = total as usize > values.len();
        CompletionInfo::with_pagination(values, Some(total), has_more)
            .map(CompleteResult::new)
            .map_err(|cause| ErrorData::internal_error(cause, None))
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::with_all_items(self.0.catalog.prompts().map(describe_prompt).collect()))
    }

    async fn get_prompt(
        &self,
        params: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let (prompt, text) = prompt_named(&self.0.catalog, &params.name, &params.arguments.unwrap_or_default())
            .map_err(|error| ErrorData::invalid_params(error.message, None))?;
        Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)])
            .with_description(&prompt.description)
            .into())
    }
}

fn describe_resource(resource: &ResourceEntry) -> ResourceTemplate {
    let manifest = &resource.reading.manifest;
    ResourceTemplate::new(&resource.uri_template, &manifest.name)
        .with_description(&manifest.description)
        .with_mime_type(resource.mime_type.as_deref().unwrap_or(JSON))
}

fn describe_prompt(prompt: &manifest::Prompt) -> Prompt {
    let argument = |argument: &manifest::PromptArgument| {
        PromptArgument::new(&argument.name).with_description(&argument.description).with_required(argument.required)
    };
    Prompt::new(&prompt.name, Some(&prompt.description), Some(prompt.arguments.iter().map(argument).collect()))
}
