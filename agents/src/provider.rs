//! Where a model is served, and where its key comes from.

use std::{env, fmt, net::IpAddr};

use parlor_api::{Code, Explain, Result, fail, text::listed};
use serde::{Deserialize, Serialize};
use url::{Host, Url};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    Anthropic,
    OpenAi,
    Gemini,
    OpenRouter,
    Groq,
    Cerebras,
    #[serde(rename = "openai-compatible")]
    Compatible,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Llm {
    pub provider: Provider,
    pub model: String,
    /// It ends with a slash.
    pub base_url: String,
}

impl Provider {
    const ALL: [Self; 7] = [
        Self::Anthropic,
        Self::OpenAi,
        Self::Gemini,
        Self::OpenRouter,
        Self::Groq,
        Self::Cerebras,
        Self::Compatible,
    ];

    pub(crate) fn named(name: &str) -> Result<Self> {
        let Some(provider) = Self::ALL
            .into_iter()
            .find(|one| one.to_string() == name.to_lowercase())
        else {
            fail!(
                Usage,
                "there is no provider {name:?}. The providers: {}.",
                Self::names()
            )
        };
        Ok(provider)
    }

    pub(crate) fn names() -> String {
        listed(Self::ALL.map(|provider| provider.to_string()))
    }

    /// Each provider whose key is in the environment, with the variable that holds it.
    pub(crate) fn with_keys() -> impl Iterator<Item = (Self, &'static str)> {
        Self::ALL.into_iter().filter_map(|provider| {
            let name = provider
                .variables()
                .iter()
                .find(|name| variable(name).is_some())?;
            Some((provider, *name))
        })
    }

    fn address(self) -> Option<&'static str> {
        Some(match self {
            Self::Anthropic => "https://api.anthropic.com/v1/",
            Self::OpenAi => "https://api.openai.com/v1/",
            Self::Gemini => "https://generativelanguage.googleapis.com/v1beta/",
            Self::OpenRouter => "https://openrouter.ai/api/v1/",
            Self::Groq => "https://api.groq.com/openai/v1/",
            Self::Cerebras => "https://api.cerebras.ai/v1/",
            Self::Compatible => return None,
        })
    }

    /// An address of the operator's choosing has a variable of its own, so that it is never sent another's key.
    fn variables(self) -> &'static [&'static str] {
        match self {
            Self::Anthropic => &["ANTHROPIC_API_KEY"],
            Self::OpenAi => &["OPENAI_API_KEY"],
            Self::Gemini => &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
            Self::OpenRouter => &["OPENROUTER_API_KEY"],
            Self::Groq => &["GROQ_API_KEY"],
            Self::Cerebras => &["CEREBRAS_API_KEY"],
            Self::Compatible => &["PARLOR_LLM_API_KEY"],
        }
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Llm {
    /// With no address, the provider's own.
    pub(crate) fn new(
        provider: Provider,
        model: Option<String>,
        base_url: Option<&str>,
    ) -> Result<Self> {
        let Some(address) = base_url.or(provider.address()) else {
            fail!(
                Usage,
                "give the server's address with --llm-base-url, such as http://127.0.0.1:8080/v1."
            )
        };
        let llm = Self {
            provider,
            model: model.unwrap_or_default(),
            base_url: base(provider, address)?,
        };
        llm.key()?;
        if llm.model.trim().is_empty() {
            fail!(
                Usage,
                "name the model with --llm-model, as {provider} calls it."
            );
        }
        Ok(llm)
    }

    /// It is read from the environment each time, and kept nowhere.
    pub(crate) fn key(&self) -> Result<String> {
        let variables = self.provider.variables();
        match variables.iter().find_map(|name| variable(name)) {
            Some(key) if key.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(key),
            Some(_) => {
                fail!(
                    Usage,
                    "{} holds a space or a character that no key has. Set it again.",
                    variables[0]
                )
            }
            // Local servers want the header, and ignore what it says.
            None if self.provider == Provider::Compatible => Ok("none".to_owned()),
            None => fail!(
                Usage,
                "{} needs a key. Set {} and run this again.",
                self.provider,
                variables[0]
            ),
        }
    }

    pub(crate) fn is_on_this_machine(&self) -> bool {
        Url::parse(&self.base_url).is_ok_and(|url| is_on_this_machine(&url))
    }
}

fn is_on_this_machine(url: &Url) -> bool {
    let is_own = |address: IpAddr| address.is_loopback() || address.is_unspecified();
    match url.host() {
        Some(Host::Ipv4(address)) => is_own(address.into()),
        Some(Host::Ipv6(address)) => is_own(address.to_canonical()),
        Some(Host::Domain(name)) => name.trim_end_matches('.') == "localhost",
        None => false,
    }
}

fn base(provider: Provider, address: &str) -> Result<String> {
    let form = "--llm-base-url takes an address such as http://127.0.0.1:8080/v1";
    let url = Url::parse(address).explain(Code::Usage, form)?;
    if !["http", "https"].contains(&url.scheme()) {
        fail!(Usage, "{form}.");
    }
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
        let variable = provider.variables()[0];
        fail!(
            Usage,
            "--llm-base-url is stored, so it takes no password or query. Put the key in {variable}."
        );
    }
    if url.scheme() == "http" && !is_on_this_machine(&url) && provider != Provider::Compatible {
        fail!(
            Usage,
            "that address would send your {provider} key over the network in the clear. Use https."
        );
    }
    Ok(format!("{}/", url.as_str().trim_end_matches('/')))
}

fn variable(name: &str) -> Option<String> {
    env::var(name)
        .ok()
        .map(|key| key.trim().to_owned())
        .filter(|key| !key.is_empty())
}

/// Every variable that may hold a provider's key.
pub(crate) fn key_variables() -> impl Iterator<Item = &'static str> {
    Provider::ALL
        .into_iter()
        .flat_map(Provider::variables)
        .copied()
}

/// `text` without any provider's key, which an error may echo and a file or a command may hold.
pub(crate) fn without_keys(text: String) -> String {
    // Anything shorter is a placeholder, and may well be an ordinary word.
    let keys = key_variables()
        .filter_map(variable)
        .filter(|key| key.len() >= 8);
    keys.fold(text, |text, key| text.replace(&key, "[key]"))
}
