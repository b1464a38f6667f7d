//! How each provider and model must be spoken to, where the genai library's defaults are not enough.

use genai::{
    ModelIden, ServiceTarget,
    adapter::AdapterKind,
    chat::{CacheControl, ChatOptions, ChatRequest, ReasoningEffort},
    resolver::{AuthData, Endpoint},
};
use parlor_api::{
    Result,
    agents::{Llm, Provider},
};
use serde_json::json;

use crate::keys;

pub struct Dialect {
    pub target: ServiceTarget,
    pub options: ChatOptions,
    /// Its thinking is valid only after exactly what came before it.
    pub binds_thinking: bool,
    /// A whole answer has a stop reason. The library reports an end also where such a stream only broke off.
    pub ends_with_reason: bool,
}

impl Dialect {
    pub fn of(llm: &Llm, cache_key: &str) -> Result<Self> {
        let adapter = adapter(llm);
        let is_claude =
            llm.provider == Provider::Anthropic || llm.model.to_lowercase().contains("claude");
        let mut options = ChatOptions::default().with_capture_reasoning_content(true);
        let mut body = json!({});
        if adapter != AdapterKind::Gemini {
            body["model"] = llm.model.as_str().into();
        }
        if adapter == AdapterKind::OpenAIResp {
            // The library would ask for summaries of the reasoning, which only verified accounts may.
            body["reasoning"] = json!({});
        }
        if llm.provider == Provider::OpenAi {
            // With no key the library turns off the caching that OpenAI does by itself.
            options = options.with_prompt_cache_key(cache_key);
        }
        if llm.provider == Provider::OpenRouter && is_claude {
            body["cache_control"] = json!({ "type": "ephemeral" });
        }
        let target = ServiceTarget {
            endpoint: Endpoint::from_owned(llm.base_url.as_str()),
            auth: AuthData::from_single(keys::key_of(llm.provider)?),
            model: ModelIden::new(adapter, opaque_name(&llm.model)),
        };
        Ok(Self {
            target,
            options: options.with_extra_body(body),
            binds_thinking: is_claude,
            ends_with_reason: matches!(adapter, AdapterKind::Gemini | AdapterKind::OpenAIResp),
        })
    }

    pub fn adapt(&self, request: &mut ChatRequest) {
        match self.target.model.adapter_kind {
            AdapterKind::Anthropic => {
                if let Some(last) = request.messages.last_mut() {
                    last.options = Some(CacheControl::Ephemeral.into());
                }
            }
            // A tool is strict there by default, which makes each of its optional arguments required.
            AdapterKind::OpenAIResp => request
                .tools
                .iter_mut()
                .flatten()
                .for_each(|tool| tool.strict = Some(false)),
            _ => {}
        }
    }
}

fn adapter(llm: &Llm) -> AdapterKind {
    match llm.provider {
        Provider::Anthropic => AdapterKind::Anthropic,
        Provider::Gemini => AdapterKind::Gemini,
        Provider::Groq => AdapterKind::Groq,
        Provider::OpenAi if is_without_reasoning(&llm.model) => AdapterKind::OpenAI,
        Provider::OpenAi => AdapterKind::OpenAIResp,
        // This is plain Chat Completions, without the cache options that the library adds for OpenAI.
        Provider::OpenRouter | Provider::Cerebras | Provider::Compatible => AdapterKind::OpenRouter,
    }
}

/// These models of OpenAI's take tools on Chat Completions, and refuse a request for their reasoning.
fn is_without_reasoning(model: &str) -> bool {
    let model = model.trim_start_matches("ft:");
    ["gpt-3", "gpt-4", "chatgpt-"]
        .iter()
        .any(|family| model.starts_with(family))
        || model.contains("-chat")
}

/// The library takes `-max`, `-medium` and the like off a name, as a reasoning effort. Written as in a URL,
/// the name keeps them: Gemini gets it there, and the others get the true name in the body.
fn opaque_name(model: &str) -> String {
    match model.rsplit_once('-') {
        Some((start, suffix)) if ReasoningEffort::from_keyword(suffix).is_some() => {
            format!("{start}%2D{suffix}")
        }
        _ => model.to_owned(),
    }
}
