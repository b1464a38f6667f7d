//! The running process. What changes it is for Parlor's own program, and not for a library's host.

use std::{fs::File, io, os::fd::AsFd};

use rustix::{
    fs::Mode,
    process::{self, Resource, Rlimit},
};

const GROUP_AND_OTHERS: Mode = Mode::RWXG.union(Mode::RWXO);

pub fn parent_id() -> u32 {
    std::os::unix::process::parent_id()
}

pub fn user_id() -> u32 {
    process::geteuid().as_raw()
}

pub fn is_root() -> bool {
    process::geteuid().is_root()
}

pub fn input_is_a_file() -> bool {
    let input = io::stdin().as_fd().try_clone_to_owned().map(File::from);
    let metadata = input.and_then(|input| input.metadata());
    metadata.is_ok_and(|input| input.is_file())
}

/// The permissions that new files do not get.
pub fn umask() -> u32 {
    reported_umask().unwrap_or_else(|| {
        // The only other way to read it is to set it. For that instant it is as strict as can be.
        let own = process::umask(GROUP_AND_OTHERS);
        process::umask(own);
        u64::from(own.bits()) as u32
    })
}

/// Only Linux reports it.
fn reported_umask() -> Option<u32> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let octal = status
        .lines()
        .find_map(|line| line.strip_prefix("Umask:"))?;
    u32::from_str_radix(octal.trim(), 8).ok()
}

pub fn make_new_files_private() {
    process::umask(GROUP_AND_OTHERS);
}

/// Moves out of reach of the signals of the terminal and of the parent's group.
pub fn leave_terminal() {
    // It fails if that is so already.
    _ = process::setsid();
}

/// Lets whoever reads this process's output see its end.
pub fn close_output() {
    if let Ok(nowhere) = File::create("/dev/null") {
        _ = rustix::stdio::dup2_stdout(nowhere);
    }
}

/// Raises the limit on open files to `wanted`, or as near as is allowed.
pub fn allow_open_files(wanted: u64) {
    let Rlimit { current, maximum } = process::getrlimit(Resource::Nofile);
    let allowed = wanted.min(maximum.unwrap_or(u64::MAX));
    let current = current.map(|limit| limit.max(allowed));
    _ = process::setrlimit(Resource::Nofile, Rlimit { current, maximum });
}

/// A static glibc would load the machine's plug-ins for looking up names, which are built for
/// another glibc and can crash it. This keeps it to `/etc` and DNS. Call it before any thread
/// starts.
#[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
#[expect(unsafe_code, reason = "no library wraps this function of glibc")]
pub fn restrict_name_lookup_if_static() {
    use std::ffi::{c_char, c_int};

    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, sources: *const c_char) -> c_int;
    }
    for (database, sources) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
        // SAFETY: both strings end in a zero byte and live for ever.
        unsafe { __nss_configure_lookup(database.as_ptr(), sources.as_ptr()) };
    }
}

#[cfg(not(all(target_env = "gnu", target_feature = "crt-static")))]
pub fn restrict_name_lookup_if_static() {}
