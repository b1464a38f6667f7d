//! The providers' keys. They are read from the environment each time, and kept nowhere.

use std::env;

use parlor_api::{Result, agents::Provider, fail, reasons::AgentReason};

/// Anything shorter is a placeholder, and may well be an ordinary word.
const SHORTEST_KEY: usize = 8;

/// The usual one comes first. An address of the operator's choosing has a variable of its own, so that it is
/// never sent another's key.
pub fn variables_of(provider: Provider) -> &'static [&'static str] {
    match provider {
        Provider::Anthropic => &["ANTHROPIC_API_KEY"],
        Provider::OpenAi => &["OPENAI_API_KEY"],
        Provider::Gemini => &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        Provider::OpenRouter => &["OPENROUTER_API_KEY"],
        Provider::Groq => &["GROQ_API_KEY"],
        Provider::Cerebras => &["CEREBRAS_API_KEY"],
        Provider::Compatible => &["PARLOR_LLM_API_KEY"],
    }
}

pub fn key_of(provider: Provider) -> Result<String> {
    let variables = variables_of(provider);
    let variable = variables[0].to_owned();
    match variables.iter().find_map(|name| key_in(name)) {
        Some(key) if key.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(key),
        Some(_) => fail!(AgentReason::MalformedKey { variable }),
        // Local servers want the header, and ignore what it says.
        None if provider == Provider::Compatible => Ok("none".to_owned()),
        None => fail!(AgentReason::NoKey { provider, variable }),
    }
}

/// Each provider whose key is in the environment, with the variable that holds it.
pub fn found() -> Vec<(Provider, String)> {
    let with_variable = |provider| {
        let name = variables_of(provider)
            .iter()
            .find(|name| key_in(name).is_some())?;
        Some((provider, (*name).to_owned()))
    };
    Provider::ALL
        .into_iter()
        .filter_map(with_variable)
        .collect()
}

/// Every variable that may hold a provider's key.
pub fn key_variables() -> impl Iterator<Item = &'static str> {
    Provider::ALL.into_iter().flat_map(variables_of).copied()
}

/// `text` without any provider's key, which an error may echo and a file or a command may hold.
pub fn without_keys(text: String) -> String {
    let keys = key_variables()
        .filter_map(key_in)
        .filter(|key| key.len() >= SHORTEST_KEY);
    keys.fold(text, |text, key| text.replace(&key, "[key]"))
}

fn key_in(variable: &str) -> Option<String> {
    let key = env::var(variable).ok()?.trim().to_owned();
    (!key.is_empty()).then_some(key)
}
