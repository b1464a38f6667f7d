//! All that Parlor needs of the operating system, and that differs between systems.
//!
//! No other crate names a system call or a kind of system, so a port to another one starts here.

pub mod boot;
pub mod children;
pub mod files;
pub mod open_folder;
pub mod pinned;
pub mod process;
pub mod socket;
pub mod system;
pub mod this_process;
