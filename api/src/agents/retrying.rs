//! Calls that outlast a crash or an upgrade of the daemon.
//!
//! An agent's clients start no daemon by themselves, so that one which the operator detached stays so.

use std::{thread, time::Duration};

use crate::{Client, Code, Error, Result, fail, nodes};

const PAUSES: [Duration; 3] = [
    Duration::from_millis(20),
    Duration::from_millis(200),
    Duration::from_secs(2),
];
/// Time for whoever stopped the daemon to start it again.
const RESTART_PAUSE: Duration = Duration::from_millis(200);

/// Makes a call that is safe to repeat.
pub fn with_retries<T>(
    client: &mut Client,
    mut call: impl FnMut(&mut Client) -> Result<T>,
) -> Result<T> {
    for pause in PAUSES {
        match call(client) {
            Err(error) if error.code == Code::Unreachable => thread::sleep(pause),
            result => return result,
        }
        restart_daemon(client)?;
    }
    call(client)
}

/// Keeps a call that never ends going, and returns why it could not.
pub fn across_restarts(
    client: &mut Client,
    mut follow: impl FnMut(&mut Client) -> Result<()>,
) -> Error {
    loop {
        match follow(client) {
            Err(error) if error.code != Code::Unreachable => return error,
            _ => thread::sleep(RESTART_PAUSE),
        }
        if let Err(error) = restart_daemon(client) {
            return error;
        }
    }
}

fn restart_daemon(client: &Client) -> Result<()> {
    if client.dir.is_detached() {
        fail!(Unreachable, "node `{}` was detached.", client.dir.name);
    }
    let mut starting = client.clone();
    starting.starts = true;
    starting.call(&nodes::Status).map(drop)
}
