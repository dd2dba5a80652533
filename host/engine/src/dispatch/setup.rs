//! What a host does to its own process, once and before it starts a thread.

use std::fs::File;
use std::io::{self, BufReader};
use std::os::fd::{AsFd, AsRawFd};

use geowarrant_protocol::{Confinement, HostSettings};
use geowarrant_workspace::confinement;

/// Moves the pipe off standard input and output, where a library could read from it or print into it.
pub fn take_pipe() -> io::Result<(BufReader<File>, File)> {
    let requests = io::stdin().as_fd().try_clone_to_owned()?;
    let replies = io::stdout().as_fd().try_clone_to_owned()?;
    let null = File::options().read(true).write(true).open("/dev/null")?;
    for standard in [libc::STDIN_FILENO, libc::STDOUT_FILENO] {
        // SAFETY: both descriptors are open, and nothing in this process owns the standard ones.
        if unsafe { libc::dup2(null.as_raw_fd(), standard) } < 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok((BufReader::new(requests.into()), replies.into()))
}

pub fn confine(settings: &HostSettings) -> Confinement {
    if !settings.os_sandbox {
        return Confinement {
            shortfalls: vec!["switched off by --no-os-sandbox".to_owned()],
            ..Confinement::default()
        };
    }
    let (mut writable, mut readable) = (vec![settings.scratch.clone()], geowarrant_geo::data_folders());
    readable.extend(settings.inherited.iter().map(|folder| folder.join(geowarrant_workspace::STATE_FOLDER)));
    readable.extend(settings.tenancy.iter().flat_map(|tenancy| tenancy.shares.values().cloned()));
    if settings.tool_filter.read_only { &mut readable } else { &mut writable }
        .extend(settings.workspaces.iter().cloned());
    confinement::enter(&writable, &readable)
}

/// glibc would hand each freed tile back to the kernel, and fault the next one in page by page.
pub fn keep_freed_buffers() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the calls only set thresholds, and no other thread is running yet.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 64 << 20);
    }
}

/// Rust's handler returns, expecting the fault to recur. After a signal that was sent, the host would live on without
/// the handler that wasmtime puts in front of this one, and the next trap of a guest would kill it.
pub fn die_of_faults() {
    extern "C" fn die(signal: libc::c_int) {
        // SAFETY: both calls are async-signal-safe. The signal is blocked until the handlers return, and then ends the process.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    for signal in [libc::SIGSEGV, libc::SIGBUS] {
        // SAFETY: the handler has the signature that the call expects.
        unsafe { libc::signal(signal, die as extern "C" fn(libc::c_int) as libc::sighandler_t) };
    }
}
