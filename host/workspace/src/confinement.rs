//! The operating system's boundary round a host: on Linux, Landlock for files and seccomp for sockets and other
//! processes; on macOS, Seatbelt for all three.

use std::path::PathBuf;

use geowarrant_protocol::{Confinement, Tenancy};

/// What holds files, and what holds sockets.
pub const MECHANISMS: [&str; 2] = if cfg!(target_os = "macos") { ["Seatbelt"; 2] } else { ["Landlock", "seccomp"] };

/// Confines this process for good. Landlock binds only the calling thread and those that it starts,
/// so this must run before there is a second one.
#[cfg(target_os = "linux")]
pub fn enter(writable: &[PathBuf], readable: &[PathBuf]) -> Confinement {
    let files = linux::restrict_files(writable, readable);
    let sockets = super::system_calls::filter();
    Confinement {
        files: files.is_ok(),
        sockets: sockets.is_ok(),
        shortfalls: [
            files.err().map(|cause| format!("Landlock ABI 2 is not available: {cause}")),
            sockets.err().map(|cause| format!("seccomp is not available: {cause}")),
        ]
        .into_iter()
        .flatten()
        .collect(),
    }
}

#[cfg(target_os = "macos")]
pub fn enter(writable: &[PathBuf], readable: &[PathBuf]) -> Confinement {
    match super::seatbelt::enter(writable, readable) {
        Ok(()) => Confinement { files: true, sockets: true, shortfalls: Vec::new() },
        Err(cause) => {
            Confinement { shortfalls: vec![format!("Seatbelt does not hold: {cause}")], ..Default::default() }
        }
    }
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub fn enter(_writable: &[PathBuf], _readable: &[PathBuf]) -> Confinement {
    Confinement { shortfalls: vec!["only Linux and macOS have one".to_owned()], ..Confinement::default() }
}

/// The usual soft limit of 1,024 is reached by a few hundred clients, or by the tiles of one mosaic.
pub fn allow_many_files() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is live for both calls.
    unsafe {
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit);
        limit.rlim_cur = limit.rlim_cur.max(limit.rlim_max.min(1 << 16));
        libc::setrlimit(libc::RLIMIT_NOFILE, &limit);
    }
}

/// A tenant's host has no use for root's powers, or for more than its quotas. These limits are far stops: the front
/// watches memory in use, and thread stacks count here though they are hardly touched.
pub fn limit_resources(tenancy: &Tenancy, cores: usize) {
    let data = 2 * tenancy.memory + ((2048 + 256 * cores as u64) << 20);
    for (resource, most) in [
        (libc::RLIMIT_DATA, data),
        (libc::RLIMIT_FSIZE, tenancy.disk),
        (libc::RLIMIT_CORE, 0),
        (libc::RLIMIT_NOFILE, 16_384),
    ] {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: `limit` is live for both calls.
        unsafe {
            libc::getrlimit(resource, &mut limit);
            let most = most.min(limit.rlim_max);
            libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most });
        }
    }
    #[cfg(target_os = "linux")]
    {
        const CAPABILITY_VERSION_3: u32 = 0x2008_0522;
        let (mut header, none) = ([CAPABILITY_VERSION_3, 0], [0u32; 6]);
        // SAFETY: the two arrays have the layouts of a capability header and of two empty sets.
        unsafe { libc::syscall(libc::SYS_capset, header.as_mut_ptr(), none.as_ptr()) };
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::BTreeSet;
    use std::error::Error;
    use std::path::{Path, PathBuf};

    use landlock::{
        ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
        RulesetStatus, Scope, make_bitflags, path_beneath_rules,
    };

    /// Libraries read these to count cores, seed themselves and tell the time.
    const SYSTEM_FILES: &[&str] = &["/dev/urandom", "/etc/localtime", "/etc/ld.so.cache", "/sys/devices/system/cpu"];

    pub fn restrict_files(writable: &[PathBuf], readable: &[PathBuf]) -> Result<(), Box<dyn Error>> {
        let read = make_bitflags!(AccessFs::{ReadFile | ReadDir});
        let write = read
            | make_bitflags!(AccessFs::{WriteFile | MakeReg | MakeDir | RemoveFile | RemoveDir | Refer | Truncate});
        let status = Ruleset::default()
            // ABI 1 forbids renaming across folders, which every commit does.
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_all(ABI::V2))?
            .set_compatibility(CompatLevel::BestEffort)
            .handle_access(AccessFs::from_all(ABI::V5))?
            .handle_access(AccessNet::from_all(ABI::V4))?
            .scope(Scope::from_all(ABI::V6))?
            .create()?
            .add_rules(path_beneath_rules(writable, write))?
            .add_rules(path_beneath_rules(["/dev/null"], write))?
            .add_rules(path_beneath_rules(readable, read))?
            .add_rules(path_beneath_rules(SYSTEM_FILES, read))?
            .add_rules(path_beneath_rules(library_folders(), read))?
            .restrict_self()?;
        match status.ruleset {
            RulesetStatus::NotEnforced => Err("the kernel does not enforce it".into()),
            _ => Ok(()),
        }
    }

    /// Where the loaded libraries came from. Their own plugins, such as iconv's character sets, lie beneath.
    fn library_folders() -> BTreeSet<PathBuf> {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
        let files = maps.lines().filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
        let libraries =
            files.filter(|file| file.file_name().is_some_and(|name| name.to_string_lossy().contains(".so")));
        libraries.filter_map(|file| Some(file.parent()?.to_owned())).collect()
    }
}
