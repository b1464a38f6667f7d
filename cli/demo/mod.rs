//! `parlor demo`: real daemons on loopback, driven by the very commands that it prints.

mod claims;
mod files;
mod runner;
mod talk;

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use parlor_api::{Code, Explain, Result};
use runner::Demo;
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGTERM},
    low_level::emulate_default_handler,
};

use crate::app::App;

/// The title of the room that every step works in.
const ROOM: &str = "launch";

/// After the first step, `planner` and `builder` trust each other, and nobody trusts `visitor`.
const STEPS: &[fn(&Demo) -> Result<()>] = &[talk::meet, talk::talk, claims::race, files::share];

pub fn run(app: &App) -> Result<()> {
    // A signal only makes the next command fail, so that the daemons are stopped before the process ends.
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, interrupted.clone())
            .explain(Code::Failed, "cannot listen for signals")?;
    }
    let outcome = run_steps(app, &interrupted);
    if interrupted.load(Ordering::SeqCst) {
        _ = emulate_default_handler(SIGINT);
    }
    outcome?;
    app.out.done(&serde_json::json!({}), |_| {
        "\nDone. The daemons have stopped, and their folder is gone.".to_owned()
    })
}

fn run_steps(app: &App, interrupted: &AtomicBool) -> Result<()> {
    let demo = Demo::new(app, interrupted)?;
    STEPS.iter().try_for_each(|step| step(&demo))
}
