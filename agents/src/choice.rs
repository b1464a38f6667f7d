//! Which model a new agent gets: the one that the operator names, or else the default that they have saved.

use std::{fs, io, path::PathBuf};

use parlor_api::{Code, Error, Explain, Home, Result, text::listed, write_atomically};

use crate::{Engine, Harness, Llm, Provider};

/// What the operator's options say, each of which may be missing.
#[derive(Default)]
pub struct Choice {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub base_url: Option<String>,
    pub harness: Option<Harness>,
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
        let Self {
            provider,
            model,
            base_url,
            harness,
        } = self;
        if let Some(program) = harness {
            return Ok(Engine::Harness { program, model });
        }
        let provider = provider.as_deref().map(Provider::named).transpose()?;
        if base_url.is_some() || (provider.is_some() && model.is_some()) {
            let provider = provider.unwrap_or(Provider::Compatible);
            return Llm::new(provider, model, base_url.as_deref()).map(Engine::Llm);
        }
        match (provider, saved(home)?) {
            (_, Some(Engine::Llm(saved)))
                if provider.is_none_or(|provider| provider == saved.provider) =>
            {
                Llm::new(
                    saved.provider,
                    model.or(Some(saved.model)),
                    Some(&saved.base_url),
                )
                .map(Engine::Llm)
            }
            (Some(provider), _) => Llm::new(provider, model, None).map(Engine::Llm),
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
            (None, _) => Err(nothing_chosen()),
        }
    }
}

fn path(home: &Home) -> PathBuf {
    home.path().join("default-model.json")
}

pub fn saved(home: &Home) -> Result<Option<Engine>> {
    let path = path(home);
    let unreadable = format!(
        "cannot read {}; run `parlor agent default --clear`",
        path.display()
    );
    let text = match fs::read_to_string(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        text => text.explain(Code::Storage, &unreadable)?,
    };
    serde_json::from_str(text.trim_start_matches('\u{feff}')).explain(Code::Storage, &unreadable)
}

/// It holds no key.
pub fn save(home: &Home, engine: Option<&Engine>) -> Result<()> {
    if let Some(Engine::Harness { program, .. }) = engine {
        program.check()?;
    }
    let text =
        serde_json::to_string_pretty(&engine).explain(Code::Failed, "cannot save the default")?;
    write_atomically(&path(home), text.as_bytes())
}

/// A key alone chooses nothing: it would send room text to a provider that the operator has not named.
fn nothing_chosen() -> Error {
    let keys = Provider::with_keys()
        .map(|(provider, variable)| format!("{variable} (--llm-provider {provider})"));
    let harnesses = Harness::installed().map(|harness| format!("{harness} (--harness {harness})"));
    Code::Usage.error(format_args!(
        "say where the model is: --llm-provider ({}), --llm-base-url or --harness. Keys found: {}. \
         Harnesses found: {}. `parlor agent default` with the same options saves them for next time.",
        Provider::names(),
        listed(keys),
        listed(harnesses)
    ))
}
