//! `geowarrant demo`: plays the agent in a real MCP conversation with this server, on the bundled fixtures.

use std::path::Path;
use std::process::ExitCode;

use geowarrant_front::mcp::Client;
use geowarrant_protocol::{Error, Object, Result};
use geowarrant_workspace::remote::samples::FILES;
use serde_json::Value;

use super::{clients, print, readable};

const CONVERSATION: &str = include_str!("../../../fixtures/conversation.json");

#[derive(serde::Deserialize)]
struct Turn {
    says: String,
    tool: String,
    arguments: Value,
    /// The error code that this turn is meant to show.
    refused: Option<String>,
    /// The result fields worth printing.
    #[serde(default)]
    show: Vec<String>,
}

pub async fn run() -> Result<ExitCode> {
    let failed = |cause| Error::io("set up the demo's folder", &cause);
    let workspace = tempfile::Builder::new().prefix("geowarrant-demo-").tempdir().map_err(failed)?;
    FILES.iter().try_for_each(|(name, bytes)| std::fs::write(workspace.path().join(name), bytes)).map_err(failed)?;
    let program = std::env::current_exe().map_err(Error::internal)?;
    let mut server = tokio::process::Command::new(&program);
    // Without the user's own plugins, which could ask for more.
    server.args(["serve", "--transport", "stdio", "--config", "/dev/null", "--workspace"]).arg(workspace.path());

    let client = Client::start(server).await?;
    let outcome = converse(&client).await;
    client.close().await;
    outcome?;
    print_configuration(&program);
    Ok(ExitCode::SUCCESS)
}

async fn converse(client: &Client) -> Result<()> {
    let turns: Vec<Turn> = serde_json::from_str(CONVERSATION).map_err(Error::internal)?;
    for (number, turn) in (1..).zip(turns) {
        print(format!("\n{number}. {}\n\n   > {} {}\n", turn.says, turn.tool, turn.arguments));
        let reply = match (client.call(&turn.tool, &turn.arguments).await, turn.refused) {
            (Ok(mut result), None) => {
                readable::render(&turn.show.iter().filter_map(|field| result.remove_entry(field)).collect::<Object>())
            }
            (Err(error), Some(expected)) if error.code == expected => error.message,
            (Err(error), _) => return Err(error),
            (Ok(_), Some(expected)) => {
                return Err(Error::internal(format!("the gate let a call pass that should have ended in {expected}")));
            }
        };
        reply.lines().for_each(|line| print(format!("   {line}").trim_end()));
    }
    Ok(())
}

fn print_configuration(program: &Path) {
    let arguments = ["serve", "--workspace", "/path/to/your/data"].map(str::to_owned);
    print("\nTo use it, add this to your MCP client's configuration, with your own data folder.");
    print("`geowarrant doctor --client NAME --workspace DIR` prints it for your client.\n");
    print(format!("{:#}", clients::Client::ClaudeDesktop.configuration(program, &arguments)));
}
