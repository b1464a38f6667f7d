//! A transfer's progress: a bar at a terminal, envelopes with `--json`, and otherwise nothing.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use parlor_api::{
    Call, Result,
    files::{Phase, Progress},
};

use crate::app::App;

const BAR: &str = "{msg:10} {wide_bar} {bytes}/{total_bytes}  {bytes_per_sec}  {eta} left";

pub fn follow<C: Call<Progress = Progress>>(app: &App, call: &C) -> Result<C::Reply> {
    let mut shown: Option<(Phase, ProgressBar)> = None;
    app.client()?.stream(call, |progress| {
        if app.out.json {
            return app.out.progress(&progress, |_| String::new());
        }
        // Each phase has a rate of its own.
        shown.take_if(|(phase, bar)| {
            *phase != progress.phase || bar.length() != Some(progress.total)
        });
        let (_, bar) = shown.get_or_insert_with(|| (progress.phase, bar(progress)));
        bar.set_position(progress.done);
        bar.tick();
        Ok(())
    })
}

/// It draws only on a terminal, and is gone once it is dropped.
fn bar(Progress { phase, done, total }: Progress) -> ProgressBar {
    let (word, template) = match phase {
        Phase::Waiting => (
            "Waiting",
            "{msg} for the sender, or for another `get` of this ({elapsed})",
        ),
        Phase::Copying => ("Copying", BAR),
        Phase::Delivering => ("Delivering", BAR),
        Phase::Checking => ("Checking", BAR),
        Phase::Fetching => ("Fetching", BAR),
        Phase::Unpacking => ("Unpacking", BAR),
    };
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(total)
        .with_style(style)
        .with_message(word)
        .with_position(done);
    bar.reset_eta();
    bar.with_finish(ProgressFinish::AndClear)
}
