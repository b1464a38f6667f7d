//! Which model a new agent gets: the one that the operator names, or else the default that they have saved.

use std::{fs, io, path::PathBuf};

use parlor_api::{
    Code, Explain, Home, Result,
    agents::{Engine, Llm, Provider},
    fail,
    reasons::AgentReason,
    write_atomically,
};

use crate::{address, harness, keys};

/// What the operator's options say, each of which may be missing.
#[derive(Default)]
pub struct Choice {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub base_url: Option<String>,
    pub harness: Option<String>,
}

impl Choice {
    pub fn is_empty(&self) -> bool {
        self.provider.is_none()
            && self.model.is_none()
            && self.base_url.is_none()
            && self.harness.is_none()
    }

    /// The saved default fills in what is missing, unless the options name another provider, address or harness.
    pub fn engine(self, home: &Home) -> Result<Engine> {
        let model = self.model;
        if let Some(program) = self.harness {
            return Ok(Engine::Harness { program, model });
        }
        let provider = self.provider.as_deref().map(Provider::named).transpose()?;
        if self.base_url.is_some() || (provider.is_some() && model.is_some()) {
            return llm(
                provider.unwrap_or(Provider::Compatible),
                model,
                self.base_url.as_deref(),
            );
        }
        match (provider, saved(home)?) {
            (_, Some(Engine::Llm(saved)))
                if provider.is_none_or(|provider| provider == saved.provider) =>
            {
                llm(
                    saved.provider,
                    model.or(Some(saved.model)),
                    Some(&saved.base_url),
                )
            }
            (Some(provider), _) => llm(provider, model, None),
            (
                None,
                Some(Engine::Harness {
                    program,
                    model: saved,
                }),
            ) => Ok(Engine::Harness {
                program,
                model: model.or(saved),
            }),
            // A key alone chooses nothing: it would send room text to a provider that the operator has not named.
            (None, _) => fail!(AgentReason::NoModelChosen {
                keys: keys::found(),
                harnesses: harness::installed()
            }),
        }
    }
}

/// With no address, the provider's own.
fn llm(provider: Provider, model: Option<String>, address: Option<&str>) -> Result<Engine> {
    let address = address
        .or(provider.default_address())
        .ok_or(AgentReason::NoAddress)?;
    let base_url = address::checked(provider, address)?;
    keys::key_of(provider)?;
    let model = model.unwrap_or_default();
    if model.trim().is_empty() {
        fail!(AgentReason::NoModelName { provider });
    }
    Ok(Engine::Llm(Llm {
        provider,
        model,
        base_url,
    }))
}

fn path(home: &Home) -> PathBuf {
    home.path().join("default-model.json")
}

pub fn saved(home: &Home) -> Result<Option<Engine>> {
    let unreadable = |cause: String| AgentReason::DefaultUnreadable {
        path: path(home),
        cause,
    };
    let text = match fs::read_to_string(path(home)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        text => text.map_err(|error| unreadable(error.to_string()))?,
    };
    let engine = serde_json::from_str(text.trim_start_matches('\u{feff}'));
    Ok(engine.map_err(|error| unreadable(error.to_string()))?)
}

/// It holds no key.
pub fn save(home: &Home, engine: Option<&Engine>) -> Result<()> {
    if let Some(engine) = engine {
        harness::check_installed(engine)?;
    }
    let text =
        serde_json::to_string_pretty(&engine).explain(Code::Failed, "cannot save the default")?;
    write_atomically(&path(home), text.as_bytes())
}
