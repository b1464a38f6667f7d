//! Man pages, made from the same definitions as `--help`.

use std::{fs, path::PathBuf};

use clap::CommandFactory;
use parlor_api::{Code, Explain, Result, text::printable};
use serde_json::json;

use crate::{
    app::App,
    args::{Cli, explained},
};

pub fn run(app: &App, dir: Option<PathBuf>) -> Result<()> {
    let command = Cli::command().disable_help_subcommand(true);
    let Some(dir) = dir else {
        let mut page = Vec::new();
        clap_mangen::Man::new(command)
            .render(&mut page)
            .explain(Code::Failed, "cannot make the page")?;
        let page = String::from_utf8_lossy(&page);
        return app
            .out
            .done(&json!({ "page": page }), |_| page.trim_end().to_owned());
    };
    let shown = printable(&dir.to_string_lossy());
    fs::create_dir_all(&dir)
        .and_then(|()| clap_mangen::generate_to(explained(command), &dir))
        .explain(
            Code::Failed,
            format_args!("cannot write the pages; choose another folder than {shown}"),
        )?;
    app.out.done(&json!({ "dir": shown }), |_| {
        format!("Wrote the pages to {shown}. If `man` looks there, try `man parlor-room-post`.")
    })
}
