//! What does an agent's thinking: a provider's model, or a coding harness.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Result, fail, text::listed};

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    Llm(Llm),
    Harness {
        program: String,
        model: Option<String>,
    },
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Llm {
    pub provider: Provider,
    pub model: String,
    /// It ends with a slash.
    pub base_url: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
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

impl Provider {
    pub const ALL: [Self; 7] = [
        Self::Anthropic,
        Self::OpenAi,
        Self::Gemini,
        Self::OpenRouter,
        Self::Groq,
        Self::Cerebras,
        Self::Compatible,
    ];

    pub fn named(name: &str) -> Result<Self> {
        let lower_case = name.to_lowercase();
        match Self::ALL
            .into_iter()
            .find(|provider| provider.to_string() == lower_case)
        {
            Some(provider) => Ok(provider),
            None => fail!(
                Usage,
                "there is no provider {name:?}. The providers: {}.",
                Self::names()
            ),
        }
    }

    pub fn names() -> String {
        listed(Self::ALL.map(|provider| provider.to_string()))
    }

    pub fn default_address(self) -> Option<&'static str> {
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
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Llm(llm) => write!(f, "{} {}", llm.provider, llm.model),
            Self::Harness {
                program,
                model: None,
            } => program.fmt(f),
            Self::Harness {
                program,
                model: Some(model),
            } => write!(f, "{program} {model}"),
        }
    }
}
