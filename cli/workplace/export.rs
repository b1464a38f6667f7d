//! `parlor room export`.

use clap::{Args, ValueEnum};
use parlor_api::{
    Result,
    text::{count, printable},
    workflows::export::{Item, export},
};
use serde_json::json;

use super::markdown;
use crate::app::App;

#[derive(Args)]
#[group(id = "export")]
pub struct Arguments {
    room: String,
    #[arg(long, value_enum, default_value_t = Format::Jsonl)]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// One JSON object a line, whose one key is `room`, `message`, `task` or `note`
    Jsonl,
    #[value(alias = "md")]
    Markdown,
}

impl Arguments {
    pub fn run(self, app: &App) -> Result<()> {
        let print = |item: Item| app.out.progress(&item, |item| self.format.render(item));
        let totals = export(&mut app.client()?, self.room, print)?;
        if totals.unreadable > 0 {
            let messages = count(totals.unreadable, "message");
            app.out
                .hint(format!("{messages} cannot be read here, and are left out."));
        }
        app.out.done(&totals, |_| String::new())
    }
}

impl Format {
    fn render(self, item: &Item) -> String {
        match self {
            // JSON leaves the rarer control characters raw, and they are as good escaped.
            Self::Jsonl => printable(&json!(item).to_string()),
            Self::Markdown => markdown::render(item),
        }
    }
}
