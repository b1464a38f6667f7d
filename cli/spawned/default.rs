//! `agent default`: the model that a new agent gets when its options name none.

use clap::Args;
use parlor_agents::choice::{self, Choice};
use parlor_api::{Home, Result, agents::Engine, text::printable};
use serde::Serialize;

use super::options::harness_name;
use crate::app::App;

#[derive(Args)]
pub struct DefaultOptions {
    /// As for `agent spawn`
    #[arg(long, value_name = "NAME")]
    llm_provider: Option<String>,
    /// As for `agent spawn`
    #[arg(long, value_name = "NAME")]
    llm_model: Option<String>,
    /// As for `agent spawn`
    #[arg(long, value_name = "URL")]
    llm_base_url: Option<String>,
    /// As for `agent spawn`
    #[arg(long, conflicts_with_all = ["llm_provider", "llm_base_url"], value_parser = harness_name())]
    harness: Option<String>,
    /// Forget the default
    #[arg(long, conflicts_with_all = ["llm_provider", "llm_model", "llm_base_url", "harness"])]
    clear: bool,
}

#[derive(Serialize)]
struct Saved {
    engine: Option<Engine>,
}

impl DefaultOptions {
    pub fn run(self, app: &App) -> Result<()> {
        let home = Home::locate()?;
        let Self {
            llm_provider: provider,
            llm_model: model,
            llm_base_url: base_url,
            harness,
            clear,
        } = self;
        let choice = Choice {
            provider,
            model,
            base_url,
            harness,
        };
        if clear {
            choice::save(&home, None)?;
        } else if !choice.is_empty() {
            choice::save(&home, Some(&choice.engine(&home)?))?;
        }
        app.out.done(
            &Saved {
                engine: choice::saved(&home)?,
            },
            |saved| match &saved.engine {
                Some(engine) => format!("New agents use {}.", printable(&engine.to_string())),
                None => "No default is saved. Give --llm-provider and --llm-model, or --harness."
                    .to_owned(),
            },
        )
    }
}
