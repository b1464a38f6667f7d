//! The machine and its operating system.

use std::{fmt::Display, io};

use rustix::io::Errno;

/// For what other programs do differently there, such as where they keep their settings.
pub const IS_MACOS: bool = cfg!(target_os = "macos");

pub fn host_name() -> String {
    rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .into_owned()
}

/// Libraries wrap the system's error in types of their own, which keep only its text.
pub fn is_out_of_descriptors(cause: &impl Display) -> bool {
    let cause = cause.to_string();
    [Errno::MFILE, Errno::NFILE]
        .into_iter()
        .any(|errno| cause.contains(&io::Error::from(errno).to_string()))
}
