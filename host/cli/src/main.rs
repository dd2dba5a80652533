//! The command line.

mod batch;
mod call;
mod clients;
#[cfg_attr(not(feature = "temporal"), path = "no_cluster.rs")]
mod cluster;
mod completions;
mod demo;
mod doctor;
mod earth_engine;
mod grids;
mod options;
mod plugin;
mod readable;
mod replay;
mod tenant;
mod tools;

use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use geowarrant_front::hosting::{self, SERVER_TARGET};
use geowarrant_front::mcp;
use geowarrant_front::plugins::{self, Builtins, PluginSet, Sources};
use geowarrant_front::supervisor::{AUDIT_TARGET, Platform, Supervisor};
use geowarrant_protocol::{Error, LOG_TARGET, Result};
use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use options::{LogFormat, ServerOptions, Transport};

/// An MCP server for GIS work that makes agents justify their methods. With no command it serves.
#[derive(Parser)]
#[command(name = "geowarrant", version)]
struct CommandLine {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    options: ServerOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Serve MCP, on standard input and output or over HTTP
    Serve,
    /// Run one tool, through the same gate
    Call(call::Arguments),
    /// Run an exported workflow again, and compare what comes out
    Replay(replay::Arguments),
    /// Run a tool or a workflow over many files, under one justification
    Batch(batch::Arguments),
    /// Run the parts of batches that Temporal hands out
    Worker,
    /// List the tools
    Tools(tools::Arguments),
    /// Check the libraries, the sandbox, the workspaces and the plugins
    Doctor(doctor::Arguments),
    /// Write, test and install third-party tools and domains
    #[command(subcommand)]
    Plugin(plugin::Command),
    /// Give people access to a server over HTTP
    #[command(subcommand)]
    Tenant(tenant::Command),
    /// Install the grids for accurate datum shifts and for heights
    #[command(subcommand)]
    Grids(grids::Command),
    /// Hold a sample MCP conversation with this server
    Demo,
    /// Print a completion script for a shell
    Completions(completions::Arguments),
    /// The confined process that a front starts
    #[command(hide = true)]
    Host,
}

/// A client's first requests need no host, and would wait while one is started. A call starts one at once.
const HANDSHAKE_TIME: Duration = Duration::from_millis(15);

static BUILTINS: Builtins = Builtins {
    components: geowarrant_bundle::COMPONENTS,
    for_earth_engine: "earth_engine",
    new_engine: geowarrant_engine::new_engine,
    check_imports: geowarrant_engine::check_imports,
};

fn main() -> ExitCode {
    // SAFETY: this is the first thing that `main` does, so there is no other thread.
    unsafe { geowarrant_geo::use_own_data() };
    geowarrant_workspace::confinement::allow_many_files();
    let given = CommandLine::command().get_matches();
    let CommandLine { command, options } = CommandLine::from_arg_matches(&given).unwrap_or_else(|error| error.exit());
    let command = command.unwrap_or(Command::Serve);
    let is_http = matches!(command, Command::Serve) && options.transport == Transport::Http;
    let is_busy = is_http || matches!(command, Command::Worker);
    start_log(&options, is_busy);
    if let Command::Host = command {
        geowarrant_engine::run();
    }
    // Linux ties a host's life to the thread that started it, and the runtime's own last as long as the process.
    let mut runtime = if is_busy { Builder::new_multi_thread() } else { Builder::new_current_thread() };
    let outcome = runtime.enable_all().build().map_err(Error::internal).and_then(|runtime| {
        let outcome = if is_http {
            runtime.block_on(serve_http(&options))
        } else {
            runtime.block_on(run(command, &options, &given))
        };
        // Reading standard input blocks a thread that would never be joined.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| {
        eprintln!("error ({}): {}", error.code, error.message);
        ExitCode::FAILURE
    })
}

/// Some lines are written for the operator, and so show at the default level though they are no warnings.
fn start_log(options: &ServerOptions, is_service: bool) {
    let level = options.log_level;
    let own_level = if level == Level::WARN { Level::INFO } else { level };
    let own = [LOG_TARGET].into_iter().chain([AUDIT_TARGET, SERVER_TARGET].into_iter().filter(|_| is_service));
    let filter = Targets::new().with_default(level).with_targets(own.map(|target| (target, own_level)));
    let log = tracing_subscriber::fmt().with_writer(std::io::stderr).with_max_level(own_level);
    match options.log_format.unwrap_or(if is_service { LogFormat::Json } else { LogFormat::Text }) {
        LogFormat::Json => {
            log.json().flatten_event(true).with_span_list(false).with_current_span(false).finish().with(filter).init()
        }
        LogFormat::Text => {
            log.with_ansi(std::io::stderr().is_terminal()).with_target(false).finish().with(filter).init()
        }
    }
}

async fn serve_http(options: &ServerOptions) -> Result<ExitCode> {
    let (options, hosting) = options.resolve_for_http()?;
    hosting::serve(Platform::new(options)?, hosting, async || drop(stop_signal().await))
        .await
        .map(|()| ExitCode::SUCCESS)
}

async fn run(command: Command, options: &ServerOptions, given: &ArgMatches) -> Result<ExitCode> {
    match command {
        Command::Worker => {
            return cluster::work(options.temporal.clone(), options.task_queue.clone(), || options.resolve_for_http())
                .await;
        }
        Command::Demo => return demo::run().await,
        Command::Grids(command) => return grids::run(command).await.map(|()| ExitCode::SUCCESS),
        Command::Plugin(command) => return plugin::run(command, options).await,
        Command::Tenant(command) => return tenant::run(command, options).map(|()| ExitCode::SUCCESS),
        Command::Completions(arguments) => {
            return completions::run(CommandLine::command(), &arguments).map(|()| ExitCode::SUCCESS);
        }
        _ => {}
    }
    let mut resolved = options.resolve()?;
    resolved.settings.tool_filter.read_only |=
        matches!(command, Command::Doctor(doctor::Arguments { earth_engine: true, .. }));
    let config = resolved.plugins.config.file.clone();
    let supervisor = Supervisor::local(&Platform::new(resolved)?)?;
    let work = async {
        match command {
            Command::Call(arguments) => call::run(&supervisor, arguments).await,
            Command::Batch(arguments) => batch::run(&supervisor, arguments).await,
            Command::Replay(arguments) => replay::run(&supervisor, arguments).await,
            Command::Tools(arguments) => tools::run(&supervisor.catalog, &supervisor.settings, &arguments),
            Command::Doctor(doctor::Arguments { client: Some(client), .. }) => {
                doctor::configure(&supervisor, client, options, given).await
            }
            Command::Doctor(doctor::Arguments { earth_engine: true, .. }) => {
                earth_engine::check(&supervisor, &config).await
            }
            Command::Doctor(_) => doctor::run(&supervisor, &config).await,
            _ => serve(supervisor.clone()).await,
        }
    };
    let outcome = tokio::select! {
        outcome = work => outcome,
        stopped = stop_signal() => stopped,
    };
    supervisor.shut_down().await;
    outcome
}

async fn serve(supervisor: Arc<Supervisor>) -> Result<ExitCode> {
    let (starting, compiler) = (supervisor.clone(), supervisor.platform.compiler.clone());
    tokio::spawn(async move {
        tokio::time::sleep(HANDSHAKE_TIME).await;
        match starting.report().await {
            Ok(report) => report
                .confinement
                .shortfalls
                .iter()
                .for_each(|why| tracing::warn!("the OS sandbox is not complete: {why}")),
            Err(error) => tracing::error!("{error}"),
        }
        std::thread::spawn(move || compiler.warm_up());
    });
    mcp::serve_stdio(supervisor).await.map(|()| ExitCode::SUCCESS)
}

/// Waits for Ctrl-C or SIGTERM, and gives the shell's exit code for it.
async fn stop_signal() -> Result<ExitCode> {
    let mut interrupt = signal(SignalKind::interrupt()).map_err(Error::internal)?;
    let mut terminate = signal(SignalKind::terminate()).map_err(Error::internal)?;
    tokio::select! {
        _ = interrupt.recv() => Ok(ExitCode::from(130)),
        _ = terminate.recv() => Ok(ExitCode::from(143)),
    }
}

/// Whatever the user has installed.
fn bundled_plugins() -> Result<PluginSet> {
    plugins::load(&Sources::new(&BUILTINS, Default::default(), &[])?)
}

/// Unlike `println!`, it does not panic when the reader has gone, as `head` does.
fn print(text: impl std::fmt::Display) {
    let _ = writeln!(std::io::stdout(), "{text}");
}
