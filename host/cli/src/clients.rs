//! The configuration with which an MCP client starts this server.

use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, ValueEnum};
use serde_json::json;

use super::options::ServerOptions;
use geowarrant_front::config::expand_home;

#[derive(Clone, Copy, ValueEnum)]
pub enum Client {
    ClaudeDesktop,
    ClaudeCode,
    Codex,
    Cursor,
    #[value(alias = "gemini")]
    GeminiCli,
    #[value(alias = "vs-code")]
    Vscode,
}

impl Client {
    pub fn configuration(self, program: &Path, arguments: &[String]) -> String {
        let typed = json!({"type": "stdio", "command": program, "args": arguments});
        let whole = match self {
            Self::ClaudeDesktop | Self::GeminiCli => {
                json!({"mcpServers": {"geowarrant": {"command": program, "args": arguments}}})
            }
            Self::ClaudeCode | Self::Cursor => json!({"mcpServers": {"geowarrant": typed}}),
            Self::Vscode => json!({"servers": {"geowarrant": typed}}),
            Self::Codex => {
                let (command, arguments) =
                    (toml_edit::Value::from(&*program.to_string_lossy()), toml_edit::Array::from_iter(arguments));
                return format!("[mcp_servers.geowarrant]\ncommand = {command}\nargs = {arguments}");
            }
        };
        format!("{whole:#}")
    }

    /// Where the configuration goes.
    pub fn file(self) -> &'static str {
        match self {
            Self::ClaudeDesktop => "claude_desktop_config.json (Settings, Developer, Edit Config)",
            Self::ClaudeCode => ".mcp.json at the top of your project",
            Self::Codex => "~/.codex/config.toml",
            Self::GeminiCli => "~/.gemini/settings.json, or .gemini/settings.json in your project",
            Self::Cursor => "~/.cursor/mcp.json, or .cursor/mcp.json in your project",
            Self::Vscode => ".vscode/mcp.json in your project",
        }
    }
}

/// Serves as these flags would. A client has another folder and environment, so paths are absolute and variables are flags.
pub fn serve_arguments(given: &ArgMatches, workspaces: &[PathBuf]) -> Vec<String> {
    let whole = |path: &PathBuf| std::path::absolute(expand_home(path)).unwrap_or_else(|_| path.clone());
    let mut arguments = vec!["serve".to_owned()];
    for flag in ServerOptions::augment_args(clap::Command::new("")).get_arguments() {
        let (id, name) = (flag.get_id().as_str(), format!("--{}", flag.get_long().unwrap_or_default()));
        let values: Vec<PathBuf> = match given.try_get_many::<PathBuf>(id) {
            _ if id == "workspace" => workspaces.to_vec(),
            _ if given.value_source(id).is_none_or(|source| source == ValueSource::DefaultValue) => continue,
            _ if !flag.get_action().takes_values() => {
                arguments.push(name);
                continue;
            }
            Ok(paths) => paths.into_iter().flatten().map(whole).collect(),
            Err(_) => given.get_raw(id).into_iter().flatten().map(PathBuf::from).collect(),
        };
        arguments.extend(values.iter().flat_map(|value| [name.clone(), value.to_string_lossy().into_owned()]));
    }
    arguments
}
