//! All that Parlor needs of the operating system, and that differs between systems.

pub mod boot;
pub mod files;
pub mod open_folder;
pub mod pinned;
pub mod process;
