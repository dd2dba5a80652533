//! The seccomp filter. Hosts share one user id, so whatever a user may do to their own processes and files is denied here,
//! unless Landlock covers it on every kernel that has ABI 2.

use std::collections::BTreeMap;
use std::error::Error;

use libc::*;
use seccompiler::SeccompCmpOp::{self, Eq, MaskedEq, Ne};
use seccompiler::{BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule};

/// These have the same number on every architecture, and libc lacks some.
const CLONE3: i64 = 435;
const FCHMODAT2: i64 = 452;
const SETXATTRAT: i64 = 463;
const REMOVEXATTRAT: i64 = 466;
const F_SETOWN_EX: u64 = 15;
const TIOCSTI: u64 = 0x5412;
const FIOSETOWN: u64 = 0x8901;
const SIOCSPGRP: u64 = 0x8902;

/// A ring can open sockets without the other calls.
const NETWORK: &[i64] = &[SYS_socket, SYS_connect, SYS_sendmsg, SYS_sendmmsg, SYS_io_uring_setup];
const OTHER_PROCESSES: &[i64] = &[
    SYS_ptrace,
    SYS_process_vm_readv,
    SYS_process_vm_writev,
    SYS_process_madvise,
    SYS_pidfd_open,
    SYS_pidfd_getfd,
    SYS_pidfd_send_signal,
    SYS_tkill,
    SYS_kcmp,
    SYS_perf_event_open,
    SYS_setpriority,
    SYS_ioprio_set,
    SYS_migrate_pages,
    SYS_move_pages,
    SYS_execve,
    SYS_execveat,
];
const SHARED_WITH_OTHERS: &[i64] = &[
    SYS_shmget,
    SYS_shmat,
    SYS_semget,
    SYS_msgget,
    SYS_mq_open,
    SYS_keyctl,
    SYS_add_key,
    SYS_request_key,
    SYS_bpf,
    SYS_unshare,
    SYS_setns,
    SYS_inotify_add_watch,
    SYS_fanotify_init,
    // Such a file's memory would not count as the host's own.
    SYS_memfd_create,
];
const FILES_BY_PATH: &[i64] = &[
    SYS_truncate,
    SYS_fchmodat,
    FCHMODAT2,
    SYS_fchownat,
    SYS_utimensat,
    SYS_setxattr,
    SYS_lsetxattr,
    SETXATTRAT,
    SYS_removexattr,
    SYS_lremovexattr,
    REMOVEXATTRAT,
];
#[cfg(target_arch = "x86_64")]
const OLDER_FORMS: &[i64] =
    &[SYS_fork, SYS_vfork, SYS_chmod, SYS_chown, SYS_lchown, SYS_utime, SYS_utimes, SYS_futimesat];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_FORMS: &[i64] = &[];

pub fn filter() -> Result<(), Box<dyn Error>> {
    let when = |argument: u8, relation: SeccompCmpOp, value: u64| {
        SeccompRule::new(vec![SeccompCondition::new(argument, SeccompCmpArgLen::Dword, relation, value)?])
    };
    let always = [NETWORK, OTHER_PROCESSES, SHARED_WITH_OTHERS, FILES_BY_PATH, OLDER_FORMS].concat();
    let mut denied: BTreeMap<i64, Vec<SeccompRule>> = always.into_iter().map(|call| (call, Vec::new())).collect();
    for call in [SYS_kill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo] {
        denied.insert(call, vec![when(0, Ne, std::process::id().into())?]);
    }
    for call in [SYS_prlimit64, SYS_sched_setaffinity, SYS_sched_setscheduler, SYS_sched_setparam, SYS_sched_setattr] {
        denied.insert(call, vec![when(0, Ne, 0)?]);
    }
    denied.insert(SYS_clone, vec![when(0, MaskedEq(CLONE_THREAD as u64), 0)?]);
    // The owner of a descriptor is sent signals.
    denied.insert(SYS_fcntl, vec![when(1, Eq, F_SETOWN as u64)?, when(1, Eq, F_SETOWN_EX)?]);
    denied.insert(SYS_ioctl, vec![when(1, Eq, FIOSETOWN)?, when(1, Eq, SIOCSPGRP)?, when(1, Eq, TIOCSTI)?]);
    // A socket pair could send to an address.
    denied.insert(SYS_sendto, vec![when(5, Ne, 0)?]);
    apply(denied, EACCES)?;

    // The flags of clone3 lie in memory, where no filter sees them. Told that it is missing, libc uses clone.
    let mut missing = BTreeMap::from([(CLONE3, Vec::new())]);
    if cfg!(target_arch = "x86_64") {
        const X32_BIT: i64 = 0x4000_0000;
        missing.extend((0..=547).map(|call| (call | X32_BIT, Vec::new())));
    }
    apply(missing, ENOSYS)
}

fn apply(rules: BTreeMap<i64, Vec<SeccompRule>>, errno: c_int) -> Result<(), Box<dyn Error>> {
    let refusal = SeccompAction::Errno(errno as u32);
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?;
    Ok(seccompiler::apply_filter_all_threads(&BpfProgram::try_from(filter)?)?)
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    /// The test runs itself again, confined, beside a process of its own that stands for another host.
    #[test]
    fn a_confined_process_cannot_signal_trace_or_read_another() {
        let Ok(other) = std::env::var("OTHER_HOST") else {
            let folder = tempfile::tempdir().unwrap();
            std::fs::write(folder.path().join("theirs"), "secret").unwrap();
            let mut other = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
            let mut confined = Command::new(std::env::current_exe().unwrap());
            confined.arg("cannot_signal_trace").env("OTHER_HOST", other.id().to_string()).current_dir(&folder);
            let output = confined.output().unwrap();
            assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
            assert!(other.wait().unwrap().success());
            return;
        };
        let (pid, none) = (other.parse::<c_long>().unwrap(), 0 as c_long);
        let confinement = crate::confinement::enter(&[], &[]);
        assert!(confinement.files && confinement.sockets);
        let theirs = c"theirs".as_ptr() as c_long;
        for (call, arguments) in [
            (SYS_kill, [pid, SIGKILL.into(), none]),
            (SYS_tgkill, [pid, pid, SIGKILL.into()]),
            (SYS_pidfd_open, [pid, none, none]),
            (SYS_ptrace, [PTRACE_SEIZE.into(), pid, none]),
            (SYS_process_vm_readv, [pid, none, none]),
            (SYS_prlimit64, [pid, none, none]),
            (SYS_setpriority, [PRIO_PROCESS.into(), pid, 19]),
            (SYS_fcntl, [1, F_SETOWN.into(), pid]),
            (SYS_fchmodat, [AT_FDCWD.into(), theirs, none]),
            (SYS_truncate, [theirs, none, none]),
            (SYS_socket, [AF_INET.into(), SOCK_STREAM.into(), none]),
        ] {
            // SAFETY: the only pointer is to a C string, and the rest are null.
            let outcome = unsafe { syscall(call, arguments[0], arguments[1], arguments[2], none, none, none) };
            assert_eq!((outcome, std::io::Error::last_os_error().raw_os_error()), (-1, Some(EACCES)), "call {call}");
        }
        for file in ["theirs".to_owned(), format!("/proc/{pid}/environ"), format!("/proc/{pid}/mem")] {
            assert_eq!(std::fs::File::open(file).unwrap_err().kind(), std::io::ErrorKind::PermissionDenied);
        }
        assert!(Command::new("/bin/true").status().is_err());
        assert_eq!(std::thread::spawn(|| 7).join().unwrap(), 7);
    }
}
