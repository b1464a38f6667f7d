use super::*;

fn fails(status: u16, retry_after: Option<&'static str>) -> Reply {
    Reply::Fails {
        status,
        retry_after,
        message: format!("no luck with {KEY}"),
    }
}

#[test]
fn each_provider_gets_its_own_key_and_dialect_through_a_cut_stream_and_a_tool_call() {
    let stage = Stage::new(|request| match request.number % 3 {
        0 => Reply::Cut("half a"),
        1 => call("read_file", json!({ "path": "note" })),
        _ => say(if request.has("the plum is ripe") {
            "read it"
        } else {
            "got no result"
        }),
    });
    std::fs::write(stage.workspace.join("note"), "the plum is ripe").unwrap();
    let bearer = ("/v1/chat/completions", "authorization: bearer");
    for (provider, variable, (path, header)) in [
        (
            "anthropic",
            "ANTHROPIC_API_KEY",
            ("/v1/messages", "x-api-key:"),
        ),
        ("openai", "OPENAI_API_KEY", ("/v1/responses", bearer.1)),
        (
            "gemini",
            "GEMINI_API_KEY",
            (
                "/v1/models/scripted:streamgeneratecontent",
                "x-goog-api-key:",
            ),
        ),
        ("openrouter", "OPENROUTER_API_KEY", bearer),
        ("groq", "GROQ_API_KEY", bearer),
        ("cerebras", "CEREBRAS_API_KEY", bearer),
    ] {
        let mut spawn = stage.making(
            "spawn",
            provider,
            &[AUTONOMOUS, &["--llm-provider", provider]].concat(),
        );
        Outcome::of(&mut spawn).refused(2, &format!("Set {variable}"));
        Outcome::of(spawn.env(variable, format!("dummy-for-{provider}"))).data();
        assert_eq!(
            stage.answer(provider, "read the note"),
            "read it",
            "{provider}"
        );
        let head = stage.server.last().head;
        assert!(
            head.starts_with(&format!("post {path}"))
                && head.contains(&format!("{header} dummy-for-{provider}\r\n")),
            "{head}"
        );
        assert_eq!(
            stage.info(provider)["output_tokens"],
            2 * OUTPUT_TOKENS,
            "{provider}"
        );
    }
}

#[test]
fn unknown_provider_and_an_address_that_would_leak_a_key_are_refused_at_spawn() {
    let stage = Stage::new(echo);
    let spawn = |options: &[&str]| stage.agent(&[&["spawn", "--llm-model", "m"], options].concat());
    spawn(&["--llm-provider", "nobody"]).refused(2, "The providers: anthropic, openai");
    spawn(&[]).refused(2, "--llm-provider");
    spawn(&[
        "--llm-base-url",
        &stage.server.url.replace("//", "//me:secret@"),
    ])
    .refused(2, "no password");
    spawn(&["--llm-base-url", "file:///model"]).refused(2, "an address such as");
    // No key is set, so nothing could be sent even if this were let through.
    spawn(&[
        "--llm-provider",
        "openai",
        "--llm-base-url",
        "http://model.invalid/v1",
    ])
    .refused(2, "in the clear");
    stage
        .agent(&["spawn", "--llm-base-url", &stage.server.url])
        .refused(2, "--llm-model");
}

#[test]
fn rate_limit_and_server_error_are_retried_after_a_pause() {
    let stage = Stage::new(|request| match request.number {
        0 => fails(429, Some("1")),
        1 => fails(500, None),
        _ => say("at last"),
    });
    stage.spawn("helper", &[]);
    let started = std::time::Instant::now();
    assert_eq!(stage.answer("helper", "hello"), "at last");
    assert!(started.elapsed().as_millis() >= 1750);
    stage.agent(&["kill", "helper"]).data();
    let steps = stage.node.text(&["agent", "watch", "helper"]);
    assert!(
        steps.contains("tries again in 1.0s: openai-compatible answered 429")
            && steps.contains("answered 500"),
        "{steps}"
    );
}

#[test]
fn lasting_failure_ends_the_turn_with_its_cause_and_what_had_come_and_without_the_key() {
    let stage = Stage::new(|request| match request.number {
        0 => fails(401, None),
        1 => Reply::Cut("the first half"),
        2..=6 => fails(503, Some("0")),
        _ => say("well again"),
    });
    stage.spawn("helper", &[]);
    stage
        .ask("helper", "one")
        .refused(1, "answered 401 Unauthorized: no luck with [key]");
    assert_eq!(stage.server.requests().len(), 1);
    stage.until_status("helper", "idle");
    assert_eq!(
        stage.info("helper")["last_stop"],
        "openai-compatible answered 401 Unauthorized"
    );
    stage.ask("helper", "two").refused(
        1,
        "the first half\n\n[Stopped: openai-compatible answered 503",
    );
    assert_eq!(stage.answer("helper", "three"), "well again");
}

#[test]
fn malformed_arguments_and_an_unknown_tool_are_errors_that_the_model_can_mend() {
    let bad = [
        ("read_file", r#"{"path": "no"#),
        ("read_file", r#"{"file": 7}"#),
        ("post", "[1]"),
        ("fly", "{}"),
    ];
    let stage = Stage::new(move |request| match request.number {
        0 => Reply::Says(
            String::new(),
            bad.map(|(tool, arguments)| (tool.into(), arguments.into()))
                .into(),
        ),
        _ => say("mended"),
    });
    stage.spawn("helper", AUTONOMOUS);
    assert_eq!(stage.answer("helper", "go"), "mended");
    let request = stage.server.last();
    let causes = [
        "not a JSON object",
        "unknown field `file`",
        "not a JSON object",
        "no tool \"fly\"",
    ];
    assert!(
        request.results().len() == 4
            && request
                .results()
                .iter()
                .zip(causes)
                .all(|(result, cause)| result.contains(cause)),
        "{:?}",
        request.results()
    );
    assert_eq!(
        request.body["messages"][2]["tool_calls"][0]["function"]["arguments"],
        "{}"
    );
}
