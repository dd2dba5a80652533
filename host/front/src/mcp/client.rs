//! A real MCP client for a server in a child process, which the demo talks through.

use geowarrant_protocol::{Error, Outcome, Result};
use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::transport::TokioChildProcess;
use rmcp::{RoleClient, ServiceExt};
use serde_json::Value;

use super::ERROR_META_KEY;

pub struct Client(RunningService<RoleClient, ()>);

impl Client {
    pub async fn start(server: tokio::process::Command) -> Result<Self> {
        let transport = TokioChildProcess::new(server).map_err(Error::internal)?;
        ().serve(transport).await.map(Self).map_err(Error::internal)
    }

    pub async fn call(&self, tool: &str, arguments: &Value) -> Outcome {
        let params = CallToolRequestParams::new(tool.to_owned())
            .with_arguments(arguments.as_object().cloned().unwrap_or_default());
        let result = self.0.call_tool(params).await.map_err(Error::internal)?;
        match (result.structured_content, result.meta.and_then(|meta| meta.get(ERROR_META_KEY).cloned())) {
            (Some(Value::Object(result)), None) => Ok(result),
            (_, error) => {
                let error: Error = serde_json::from_value(error.unwrap_or_default()).map_err(Error::internal)?;
                let text = result.content.first().and_then(|block| block.as_text()).map(|block| block.text.clone());
                Err(Error { message: text.unwrap_or(error.message), ..error })
            }
        }
    }

    pub async fn close(self) {
        let _ = self.0.cancel().await;
    }
}
