//! `parlor demo`: real daemons on loopback, driven by the very commands that it prints.

mod claims;
mod files;
mod stage;
mod talk;

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use parlor_api::{Code, Explain, Result};
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGTERM},
    low_level::emulate_default_handler,
};
use stage::Stage;

use crate::app::App;

/// The title of the room that every step works in.
const ROOM: &str = "launch";

/// After the first step, `planner` and `builder` trust each other, and nobody trusts `visitor`.
const STEPS: &[fn(&Stage) -> Result<()>] = &[talk::meet, talk::talk, claims::race, files::share];

pub fn run(app: &App) -> Result<()> {
    // A signal only makes the next command fail, so that the stage is cleared before the process ends.
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, interrupted.clone())
            .explain(Code::Failed, "cannot listen for signals")?;
    }
    let played = Stage::new(app, &interrupted)
        .and_then(|stage| STEPS.iter().try_for_each(|step| step(&stage)));
    if interrupted.load(Ordering::SeqCst) {
        _ = emulate_default_handler(SIGINT);
    }
    played?;
    app.out.done(&serde_json::json!({}), |_| {
        "\nDone. The daemons have stopped, and their folder is gone.".to_owned()
    })
}
