//! The daemon's log: two files of a mebibyte at most. Nothing that a member wrote may go into it.

use std::sync::Mutex;

use file_rotate::{ContentLimit, FileRotate, compression::Compression, suffix::AppendCount};
use parlor_api::NodeDir;
use tracing::Level;
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

const FILE_LIMIT: usize = 1024 * 1024;

pub fn start(dir: &NodeDir, also_to_stderr: bool) {
    let limit = ContentLimit::Bytes(FILE_LIMIT);
    let file = FileRotate::new(
        dir.file("daemon.log"),
        AppendCount::new(1),
        limit,
        Compression::None,
        None,
    );
    let usual = || {
        Targets::new()
            .with_default(Level::ERROR)
            .with_target("parlor_node", Level::INFO)
    };
    let targets = std::env::var("PARLOR_LOG")
        .ok()
        .and_then(|targets| targets.parse().ok())
        .unwrap_or_else(usual);
    tracing_subscriber::registry()
        .with(
            fmt::layer()
                .with_writer(Mutex::new(file))
                .log_internal_errors(false),
        )
        .with(also_to_stderr.then(|| fmt::layer().with_writer(std::io::stderr)))
        .with(targets)
        .init();
    // Only the place: a panic's message can quote the text that was being handled.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(at = panic.location().map(ToString::to_string), "panic")
    }));
}
