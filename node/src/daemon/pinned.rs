//! A daemon whose folder has been moved exits as if killed, which its log is made to survive. The next
//! command starts one in the right place.

use std::{process, thread, time::Duration};

use parlor_api::{Code, Explain, NodeDir, Result, wire::SOCKET};
use parlor_platform::pinned;

/// How soon a daemon that gets no command notices.
const LOOK_AGAIN: Duration = Duration::from_secs(2);

/// Makes this process the daemon of the folder that `dir` leads to now.
pub fn pin(dir: &NodeDir) -> Result<()> {
    pinned::pin(dir.path()).explain(
        Code::Storage,
        format_args!("cannot open {}", dir.path().display()),
    )?;
    thread::spawn(|| {
        loop {
            thread::sleep(LOOK_AGAIN);
            exit_if_moved(|| {});
        }
    });
    Ok(())
}

/// By the time of `last_words`, no new caller can reach this daemon.
pub fn exit_if_moved(last_words: impl FnOnce()) {
    let Some(folder) = pinned::moved() else {
        return;
    };
    tracing::warn!("stopping, since the node's folder has been moved");
    _ = folder.remove(SOCKET);
    last_words();
    process::exit(0)
}
