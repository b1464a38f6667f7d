//! Today's models, through a server that keeps to their providers' rules.

use std::{process::Command, time::Instant};

use super::*;

/// The command that spawns `name` with this provider and model on the scripted server.
fn spawning(stage: &Stage, name: &str, provider: &str, model: &str) -> Command {
    let options = [
        "--llm-provider",
        provider,
        "--llm-model",
        model,
        "--llm-base-url",
        &stage.server.url,
    ];
    let mut command =
        stage.command(&[&["spawn", "--name", name], &options[..], AUTONOMOUS].concat());
    command.env(
        format!("{}_API_KEY", provider.to_uppercase().replace('-', "_")),
        KEY,
    );
    command
}

fn spawn(stage: &Stage, name: &str, provider: &str, model: &str) {
    Outcome::of(&mut spawning(stage, name, provider, model)).data();
}

/// A model that calls a tool, and says `done` once it has a result, in any dialect.
fn one_round(request: &Request) -> Reply {
    if request.has("plum.txt") {
        say("done")
    } else {
        call("list_files", json!({}))
    }
}

fn with_plum() -> Stage {
    let stage = Stage::new(one_round);
    std::fs::write(stage.workspace.join("plum.txt"), "").unwrap();
    stage
}

#[test]
fn openai_gets_tools_and_its_reasoning_back_on_the_responses_api() {
    let stage = with_plum();
    spawn(&stage, "current", "openai", "gpt-5.6");
    assert_eq!(stage.answer("current", "look"), "done");
    let body = stage.server.last().body;
    assert_eq!(body["input"][1]["encrypted_content"], "sealed-0");
    assert_eq!(body["store"], false);
    assert!(
        body["tools"]
            .as_array()
            .unwrap()
            .iter()
            .all(|tool| tool["strict"] == false)
    );

    spawn(&stage, "older", "openai", "gpt-4.1");
    assert_eq!(stage.answer("older", "look"), "done");
}

#[test]
fn model_is_sent_under_the_name_that_was_given() {
    let stage = Stage::new(|_| say("here"));
    for (provider, model) in [
        ("openrouter", "qwen/qwen3-max"),
        ("openai-compatible", "mistral-medium"),
        ("openai", "gpt-5.1-codex-max"),
        ("anthropic", "claude-test-high"),
        ("gemini", "gemini-test-low"),
    ] {
        spawn(&stage, provider, provider, model);
        assert_eq!(stage.answer(provider, "hello"), "here");
        let request = stage.server.last();
        assert_eq!(request.model(), model);
        assert!(
            !request.has("effort\":")
                && !request.has("budget_tokens")
                && !request.has("thinkingBudget")
        );
    }
}

#[test]
fn claude_gets_its_thinking_back_only_while_all_before_it_is_unchanged() {
    for (provider, model) in [
        ("anthropic", "claude-fable-5-1"),
        ("openrouter", "anthropic/claude-fable-5.1"),
    ] {
        let stage = Stage::new(|request| {
            say(if request.has("You are `helper`") {
                "noted"
            } else {
                "plums"
            })
        });
        let options = [
            "--llm-provider",
            provider,
            "--llm-model",
            model,
            "--llm-base-url",
            &stage.server.url,
        ];
        let mut spawn = stage.command(
            &[
                &["spawn", "--name", "helper", "--max-context-tokens", "2000"],
                &options[..],
            ]
            .concat(),
        );
        Outcome::of(
            spawn
                .env("ANTHROPIC_API_KEY", KEY)
                .env("OPENROUTER_API_KEY", KEY),
        )
        .data();
        for number in 0..9 {
            assert_eq!(
                stage.answer("helper", &format!("{number} {}", "words ".repeat(150))),
                "noted"
            );
        }
        let requests = stage.server.requests();
        assert!(
            requests
                .iter()
                .any(|request| request.has("plums") && request.has("signed-")),
            "{provider}"
        );
        assert!(!requests.iter().any(|request| request.has("parlor.context")));
    }
}

#[test]
fn reasoning_goes_back_between_tool_rounds_to_the_servers_that_want_it() {
    let stage = with_plum();
    for (provider, model) in [
        ("openai-compatible", "deepseek-reasoner"),
        ("groq", "openai/gpt-oss-120b"),
        ("openrouter", "anthropic/claude-fable-5.1"),
    ] {
        spawn(&stage, provider, provider, model);
        assert_eq!(stage.answer(provider, "look"), "done");
    }
    let details = &stage.server.last().body["messages"][2]["reasoning_details"];
    assert_eq!(
        (details.as_array().map(Vec::len), &details[0]["text"]),
        (Some(1), &json!("let me see"))
    );
}

#[test]
fn context_overflow_is_summarised_away_and_the_turn_goes_on() {
    let stage = Stage::new(|request| match request.is_from("helper") {
        false => say("the first was about plums"),
        true if request.asked().ends_with("read it") && request.results().is_empty() => {
            call("read_file", json!({ "path": "long" }))
        }
        true => say("noted"),
    });
    std::fs::write(
        stage.workspace.join("long"),
        "a line of the file\n".repeat(rules::SMALL_CONTEXT / 10),
    )
    .unwrap();
    spawn(&stage, "helper", "openai-compatible", "small-context");
    assert_eq!(stage.answer("helper", "read it"), "noted");
    assert!(stage.server.last().has("a line of the file"));
    for number in 0..10 {
        assert_eq!(
            stage.answer("helper", &format!("{number} {}", "words ".repeat(200))),
            "noted"
        );
    }
    assert!(stage.server.last().has("the first was about plums"));
    stage
        .ask("helper", &"too long ".repeat(2000))
        .refused(1, "longer than the model's context");
    assert_eq!(stage.answer("helper", "short again"), "noted");
}

#[test]
fn prompt_caching_is_on_for_openai_and_for_claude_through_openrouter() {
    let stage = Stage::new(|_| say("here"));
    let body_for = |provider: &str, model: &str| {
        let options = [
            "--llm-provider",
            provider,
            "--llm-model",
            model,
            "--llm-base-url",
            &stage.server.url,
        ];
        let mut spawn = stage.command(&[&["spawn", "--name", provider], &options[..]].concat());
        Outcome::of(
            spawn
                .env("OPENAI_API_KEY", KEY)
                .env("OPENROUTER_API_KEY", KEY),
        )
        .data();
        stage.answer(provider, "hello");
        stage.server.last().body
    };
    // In explicit mode, OpenAI caches only up to marks in the messages.
    let openai = body_for("openai", "gpt-5.6");
    assert!(
        openai["prompt_cache_options"].is_null() && openai["prompt_cache_key"].is_string(),
        "{openai}"
    );
    assert!(body_for("openai-compatible", "gpt-5.6")["prompt_cache_options"].is_null());
    assert_eq!(
        body_for("openrouter", "anthropic/claude-fable-5.1")["cache_control"]["type"],
        "ephemeral"
    );
}

#[test]
fn gemini_is_retried_after_the_delay_in_its_body_and_after_a_malformed_call() {
    let delay =
        json!({ "@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "2.5s" });
    let stage = Stage::new(move |request| match request.number {
        0 => Reply::Streams(vec![
            json!({ "candidates": [{ "finishReason": "MALFORMED_FUNCTION_CALL" }] }),
        ]),
        1 => Reply::Refuses(
            429,
            json!({ "error": { "message": "Quota exceeded.", "details": [delay] } }),
        ),
        _ => say("at last"),
    });
    spawn(&stage, "helper", "gemini", "scripted");
    let started = Instant::now();
    assert_eq!(stage.answer("helper", "hello"), "at last");
    assert!(started.elapsed().as_millis() >= 2500);
    stage.agent(&["kill", "helper"]).data();
    let steps = stage.node.text(&["agent", "watch", "helper"]);
    assert!(
        steps.contains("MALFORMED_FUNCTION_CALL") && steps.contains("tries again in 2.5s"),
        "{steps}"
    );
}

#[test]
fn error_keeps_the_providers_own_words() {
    let stage = Stage::new(|request| match request.path() {
        "/v1/responses" => {
            let error = json!({ "code": "context_length_exceeded", "message": "Your input is past the limit." });
            let response = json!({ "id": "r", "status": "failed", "model": "m", "error": error });
            Reply::Streams(vec![
                json!({ "type": "response.failed", "response": response }),
            ])
        }
        "/v1/chat/completions" => {
            let error = json!({ "message": "Provider returned error", "metadata": { "raw": "No such region." } });
            Reply::Refuses(400, json!({ "error": error }))
        }
        _ => Reply::Streams(vec![
            json!({ "promptFeedback": { "blockReason": "PROHIBITED_CONTENT" } }),
        ]),
    });
    for (provider, words) in [
        ("openrouter", "Provider returned error: No such region."),
        ("openai", "Your input is past the limit."),
        ("gemini", "PROHIBITED_CONTENT"),
    ] {
        spawn(&stage, provider, provider, "scripted");
        stage.ask(provider, "hello").refused(1, words);
    }
}

#[test]
fn proxy_gets_no_call_to_this_machine() {
    let stage = Stage::new(|_| say("direct"));
    let proxy = Server::start(|_| say("through the proxy"));
    for (name, host) in [("address", "127.0.0.1"), ("name", "localhost")] {
        let url = stage.server.url.replace("127.0.0.1", host);
        let mut spawn = stage.command(&[
            "spawn",
            "--name",
            name,
            "--llm-base-url",
            &url,
            "--llm-model",
            "m",
        ]);
        for variable in ["HTTP_PROXY", "ALL_PROXY"] {
            spawn.env(variable, proxy.url.trim_end_matches("/v1"));
        }
        Outcome::of(&mut spawn).data();
        assert_eq!(stage.answer(name, "hello"), "direct");
    }
    assert!(proxy.requests().is_empty());
}
