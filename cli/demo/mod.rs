//! `parlor demo`: real daemons on loopback, driven by the very commands that it prints.

mod claims;
mod files;
mod stage;
mod talk;

use parlor_node::Result;
use stage::Stage;

use crate::app::App;

/// The title of the room that every step works in.
const ROOM: &str = "launch";

/// After the first step, `planner` and `builder` trust each other, and nobody trusts `visitor`.
const STEPS: &[fn(&Stage) -> Result<()>] = &[talk::meet, talk::talk, claims::race, files::share];

pub fn run(app: &App) -> Result<()> {
    let stage = Stage::new(app)?;
    STEPS.iter().try_for_each(|step| step(&stage))?;
    drop(stage);
    app.out.done(&serde_json::json!({}), |_| {
        "\nDone. The daemons have stopped, and their folder is gone.".to_owned()
    })
}
