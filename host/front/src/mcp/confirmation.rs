//! Asking the person about a hazard, through elicitation.

use geowarrant_protocol::{Acceptance, Error, Result, Verdict, clip};
use geowarrant_workspace::store;
use rmcp::RoleServer;
use rmcp::model::{ElicitRequest, InputRequest, InputRequiredResult, InputResponses, ProtocolVersion, ServerRequest};
use rmcp::service::RequestContext;
use serde_json::{Value, json};

use super::running_call::PATIENCE;
use crate::supervisor::Account;

const KEY: &str = "confirm_hazards";

type Context = RequestContext<RoleServer>;

pub enum Route {
    None,
    /// The server sends a request of its own.
    Direct,
    /// The client repeats its call with the answer.
    Repeated,
}

pub fn route(context: &Context) -> Route {
    let offered = context.client_capabilities().and_then(|capabilities| capabilities.elicitation.clone());
    // One that names no mode has forms.
    if !offered.is_some_and(|modes| modes.form.is_some() || modes.url.is_none()) {
        return Route::None;
    }
    let is_stateless =
        context.protocol_version().is_some_and(|own| own.as_str() >= ProtocolVersion::V_2026_07_28.as_str());
    if is_stateless { Route::Repeated } else { Route::Direct }
}

pub async fn ask_directly(text: &str, account: &Account, context: &Context) -> Verdict {
    let Ok(request) = request(text) else { return Verdict::Unheard };
    let answer = tokio::time::timeout(PATIENCE, context.peer.send_request(ServerRequest::ElicitRequest(request)));
    match context.ct.run_until_cancelled(answer).await {
        Some(Ok(Ok(answer))) => verdict(&json!(answer), account, context),
        _ => Verdict::Unheard,
    }
}

pub fn input_required(text: &str, ticket: String) -> Result<InputRequiredResult> {
    let requests = [(KEY.to_owned(), InputRequest::Elicitation(request(text)?))];
    Ok(InputRequiredResult::new(Some(requests.into()), Some(ticket)))
}

pub fn given(responses: Option<&InputResponses>, account: &Account, context: &Context) -> Verdict {
    responses.and_then(|all| all.get(KEY)).map_or(Verdict::Unheard, |answer| verdict(answer, account, context))
}

fn request(text: &str) -> Result<ElicitRequest> {
    let fields = json!({
        "accept": {"type": "boolean", "title": "Go ahead all the same", "default": false},
        "name": {"type": "string", "title": "Your name, for the record"},
    });
    let schema = json!({"type": "object", "properties": fields, "required": ["accept"]});
    let form = serde_json::from_value(json!({"mode": "form", "message": text, "requestedSchema": schema}));
    form.map(ElicitRequest::new).map_err(Error::internal)
}

/// Only a ticked box is a yes.
fn verdict(answer: &Value, account: &Account, context: &Context) -> Verdict {
    if answer["action"] != "accept" || answer["content"]["accept"] != true {
        return Verdict::Declined;
    }
    let user = std::env::var("USER").ok().filter(|_| account.profile.is_none());
    let account = user.unwrap_or_else(|| account.name.clone());
    let name = answer["content"]["name"].as_str().map(str::trim).filter(|name| !name.is_empty());
    Verdict::Accepted(Acceptance {
        by: name.map_or(account.clone(), |name| clip(name, 100)),
        account,
        client: context
            .client_info()
            .map(|client| clip(&format!("{} {}", client.name, client.version), 100))
            .unwrap_or_default(),
        at: store::now(),
    })
}
