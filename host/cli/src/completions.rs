//! `geowarrant completions`: a script with which a shell completes commands, flags and the names of tools.

use clap::builder::PossibleValuesParser;
use clap::{Args, Command};
use clap_complete::Shell;
use geowarrant_protocol::Result;

use super::{bundled_plugins, print};

#[derive(Args)]
pub struct Arguments {
    shell: Shell,
}

pub fn run(command: Command, arguments: &Arguments) -> Result<()> {
    // Only the bundled tools, since the script is installed for every user.
    let plugin_set = bundled_plugins()?;
    let tools = plugin_set.bundled().flat_map(|component| &component.manifest.tools).map(|tool| tool.name.clone());
    let names = PossibleValuesParser::new(tools);
    let with_names = |subcommand: Command| {
        let takes_tool = |id: &clap::Id| id == "tool";
        subcommand.mut_args(|one| if takes_tool(one.get_id()) { one.value_parser(names.clone()) } else { one })
    };
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command.mut_subcommands(with_names), "geowarrant", &mut script);
    print(String::from_utf8_lossy(&script).trim_end());
    Ok(())
}
