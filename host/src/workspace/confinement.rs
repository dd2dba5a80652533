//! The operating system's boundary round a host: Landlock for files, seccomp for sockets.

use std::path::PathBuf;

use crate::protocol::Confinement;

/// Confines this process for good. Landlock binds only the calling thread and those that it starts,
/// so this must run before there is a second one.
#[cfg(target_os = "linux")]
pub fn enter(writable: &[PathBuf], readable: &[PathBuf]) -> Confinement {
    let files = linux::restrict_files(writable, readable);
    let sockets = linux::deny_sockets();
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

#[cfg(not(target_os = "linux"))]
pub fn enter(_writable: &[PathBuf], _readable: &[PathBuf]) -> Confinement {
    Confinement { shortfalls: vec!["only Linux is supported".to_owned()], ..Confinement::default() }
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
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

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

    pub fn deny_sockets() -> Result<(), Box<dyn Error>> {
        let mut denied = vec![
            libc::SYS_socket,
            libc::SYS_connect,
            // A ring can open sockets without either call.
            libc::SYS_io_uring_setup,
            libc::SYS_ptrace,
            libc::SYS_process_vm_readv,
            libc::SYS_process_vm_writev,
        ];
        if cfg!(target_arch = "x86_64") {
            const X32_BIT: i64 = 0x4000_0000;
            denied.extend(denied.clone().into_iter().map(|call| call | X32_BIT));
        }
        let filter = SeccompFilter::new(
            denied.into_iter().map(|call| (call, Vec::new())).collect(),
            SeccompAction::Allow,
            SeccompAction::Errno(libc::EACCES as u32),
            std::env::consts::ARCH.try_into()?,
        )?;
        Ok(seccompiler::apply_filter_all_threads(&BpfProgram::try_from(filter)?)?)
    }
}
