//! Starting a host's process, with nothing of the front's that it does not need.

use std::process::Stdio;
use std::time::{Duration, Instant};

use geowarrant_protocol::{HostSettings, LOG_TARGET};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{ChildStderr, Command};

/// All of the environment that a host gets. The rest may hold credentials, or settings that loosen GDAL.
const PASSED_VARIABLES: &[&str] = &[
    "GDAL_CACHEMAX",
    "GDAL_DATA",
    "GDAL_DRIVER_PATH",
    "PROJ_DATA",
    "PROJ_LIB",
    "HOME",
    "XDG_DATA_HOME",
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "RUST_BACKTRACE",
];

const MAX_LOG_LINE_BYTES: u64 = 4096;
const MAX_LOG_LINES_A_MINUTE: usize = 1000;

pub fn command(settings: &HostSettings, log_level: tracing::Level) -> std::io::Result<Command> {
    // This name stays valid when an upgrade replaces the file, so a new host always matches its front.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = Command::new(program);
    command.arg0("geowarrant").args(["host", "--log-level", log_level.as_str(), "--log-format", "text"]);
    command.env_clear().envs(PASSED_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    command.env("SQLITE_TMPDIR", &settings.scratch).env("TMPDIR", &settings.scratch);
    // Some GDAL builds link OpenBLAS, which would start threads before the host can confine itself.
    command.env("OPENBLAS_NUM_THREADS", "1");
    if let Some(tenancy) = &settings.tenancy {
        command.env_remove("HOME").env_remove("XDG_DATA_HOME").stderr(Stdio::piped());
        command.env("GDAL_CACHEMAX", (tenancy.memory >> 23).min(256).to_string());
    }
    command.current_dir(&settings.workspaces[0]).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
    // SAFETY: between fork and exec the closure makes only async-signal-safe system calls.
    unsafe {
        command.pre_exec(|| {
            // Ctrl-C then reaches only the front, which stops it in order. Linux also shares the processor out by session.
            libc::setsid();
            // A file size limit should fail the write, not end the process.
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            // The closing pipe ends a host anywhere; this also ends one that is stuck.
            #[cfg(target_os = "linux")]
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
    Ok(command)
}

/// A tenant's host does not get the log itself, where it could forge an audit line.
pub async fn relay_log(log: ChildStderr, tenant: String) {
    let (mut log, mut line, mut count, mut since) = (BufReader::new(log), Vec::new(), 0, Instant::now());
    while (&mut log).take(MAX_LOG_LINE_BYTES).read_until(b'\n', &mut line).await.is_ok_and(|bytes| bytes > 0) {
        (count, since) =
            if since.elapsed() > Duration::from_secs(60) { (1, Instant::now()) } else { (count + 1, since) };
        let text = String::from_utf8_lossy(&line).trim().replace(char::is_control, " ");
        // After the time comes the level.
        match text.split_once(' ').and_then(|(_, rest)| rest.trim_start().split_once(' ')) {
            _ if count > MAX_LOG_LINES_A_MINUTE => tokio::time::sleep(Duration::from_millis(1)).await,
            Some(("ERROR", said)) => tracing::error!(target: LOG_TARGET, tenant, said, "host"),
            Some(("INFO" | "DEBUG" | "TRACE", said)) => tracing::info!(target: LOG_TARGET, tenant, said, "host"),
            Some(("WARN", said)) => tracing::warn!(target: LOG_TARGET, tenant, said, "host"),
            _ => tracing::warn!(target: LOG_TARGET, tenant, said = text, "host"),
        }
        line.clear();
    }
}

/// The memory that is the process's own, in bytes.
#[cfg(target_os = "macos")]
pub fn private_memory(pid: u32) -> Option<u64> {
    // SAFETY: zeros are a valid record, and it is of the version that the call is told to fill.
    unsafe {
        let mut usage: libc::rusage_info_v0 = std::mem::zeroed();
        (libc::proc_pid_rusage(pid as i32, libc::RUSAGE_INFO_V0, (&raw mut usage).cast()) == 0)
            .then_some(usage.ri_phys_footprint)
    }
}

#[cfg(not(target_os = "macos"))]
pub fn private_memory(pid: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kib = |field: &str| {
        status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse::<u64>().ok())
    };
    Some(["RssAnon:", "RssShmem:", "VmSwap:"].into_iter().filter_map(kib).sum::<u64>() << 10)
}
