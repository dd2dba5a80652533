//! macOS's sandbox. Apple documents neither its call nor its language, so it counts only once it has been seen to hold.

use std::fs::File;
use std::io::ErrorKind::PermissionDenied;
use std::net::UdpSocket;
use std::path::{Path, PathBuf};

/// Any user can read these.
const WITNESSES: &[&str] = &["/etc/hosts", "/etc/passwd", "/etc/shells"];

/// Confines this process for good.
#[cfg(target_os = "macos")]
pub fn enter(writable: &[PathBuf], readable: &[PathBuf]) -> Result<(), String> {
    // Seatbelt sees real paths, and /tmp and /var are links.
    let real = |folders: &[PathBuf]| Vec::from_iter(folders.iter().filter_map(|folder| folder.canonicalize().ok()));
    let (writable, readable) = (real(writable), real(readable));
    let folders = [&writable[..], &readable].concat();
    proven(&folders, || apply(&profile(writable.len(), readable.len()), &folders))
}

/// The folders are parameters, numbered from 0, so that no name can become a rule.
fn profile(writable: usize, readable: usize) -> String {
    let rule = |number| {
        let more = if number < writable { "file-write*" } else { "file-map-executable" };
        format!("(allow file-read* {more} (subpath (param \"{number}\")))\n")
    };
    include_str!("seatbelt.sb").to_owned() + &String::from_iter((0..writable + readable).map(rule))
}

/// Runs `confine`, and requires that a file which could be read before no longer can, and that no socket is bound.
fn proven(allowed: &[PathBuf], confine: impl FnOnce() -> Result<(), String>) -> Result<(), String> {
    let is_fit = |file: &PathBuf| !allowed.iter().any(|folder| file.starts_with(folder)) && File::open(file).is_ok();
    let witness = WITNESSES.iter().filter_map(|file| Path::new(file).canonicalize().ok()).find(is_fit);
    confine()?;
    let witness = witness.ok_or("there is no file outside the workspaces to try it on")?;
    if !File::open(&witness).is_err_and(|cause| cause.kind() == PermissionDenied) {
        Err(format!("{} can still be read", witness.display()))
    } else if !UdpSocket::bind("127.0.0.1:0").is_err_and(|cause| cause.kind() == PermissionDenied) {
        Err("a socket can still be opened".to_owned())
    } else {
        Ok(())
    }
}

#[cfg(target_os = "macos")]
fn apply(profile: &str, folders: &[PathBuf]) -> Result<(), String> {
    use std::ffi::{CStr, CString, c_char, c_int};
    use std::os::unix::ffi::OsStrExt;

    unsafe extern "C" {
        fn sandbox_init_with_parameters(
            profile: *const c_char,
            flags: u64,
            parameters: *const *const c_char,
            error: *mut *mut c_char,
        ) -> c_int;
        fn sandbox_free_error(error: *mut c_char);
    }

    let text = |bytes: &[u8]| CString::new(bytes).map_err(|cause| cause.to_string());
    let pair = |(number, folder): (usize, &PathBuf)| {
        [text(number.to_string().as_bytes()), text(folder.as_os_str().as_bytes())]
    };
    let parameters = folders.iter().enumerate().flat_map(pair).collect::<Result<Vec<_>, _>>()?;
    let pointers = Vec::from_iter(parameters.iter().map(|one| one.as_ptr()).chain([std::ptr::null()]));
    let (profile, mut error) = (text(profile.as_bytes())?, std::ptr::null_mut());
    // SAFETY: the texts outlive the call, and their list of names and values ends in null. An error is a C string to free.
    unsafe {
        if sandbox_init_with_parameters(profile.as_ptr(), 0, pointers.as_ptr(), &mut error) == 0 {
            return Ok(());
        } else if error.is_null() {
            return Err("the profile was refused".to_owned());
        }
        let cause = CStr::from_ptr(error).to_string_lossy().into_owned();
        sandbox_free_error(error);
        Err(cause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_folders_can_be_written() {
        let profile = profile(1, 2);
        let rules = Vec::from_iter(profile.lines().filter(|rule| rule.contains("(param ")));
        assert_eq!(Vec::from_iter(rules.iter().map(|rule| rule.contains("file-write"))), [true, false, false]);
        assert!(rules[2].contains(r#"(param "2")"#));
    }

    #[test]
    fn a_sandbox_that_reports_success_and_holds_nothing_does_not_count() {
        assert!(proven(&[], || Ok(())).unwrap_err().contains("can still be read"));
        assert!(proven(&["/".into()], || Ok(())).unwrap_err().contains("no file outside"));
    }

    /// The test runs itself again, since confinement is for good.
    #[test]
    fn this_machines_sandbox_passes_the_proof() {
        if std::env::var_os("CONFINED").is_some() {
            let confine = || crate::confinement::enter(&[], &[]).shortfalls.pop().map_or(Ok(()), Err);
            return assert_eq!(proven(&[], confine), Ok(()));
        }
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        let output = again.arg("passes_the_proof").env("CONFINED", "1").output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
    }
}
