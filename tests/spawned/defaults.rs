//! What a new agent gets when its options leave something out.

use std::os::unix::fs::PermissionsExt;

use super::*;

#[test]
fn saved_default_fills_in_only_what_the_options_leave_out() {
    let stage = Stage::new(|request| say(request.model()));
    stage
        .agent(&[
            "default",
            "--llm-base-url",
            &stage.server.url,
            "--llm-model",
            "scripted",
        ])
        .data();
    stage.agent(&["spawn", "--name", "plain"]).data();
    stage
        .agent(&["spawn", "--name", "other", "--llm-model", "mistral-medium"])
        .data();
    assert_eq!(
        [stage.answer("plain", "who?"), stage.answer("other", "who?")],
        ["scripted", "mistral-medium"]
    );
    assert!(files_holding(stage.node.home.path(), KEY).is_empty());

    // Another address gets nothing of the default, and an agent cannot redirect the operator's next one.
    stage
        .agent(&["spawn", "--llm-base-url", &stage.server.url])
        .refused(2, "--llm-model");
    let mut by_agent = stage.command(&["default", "--clear", "--session", "s"]);
    Outcome::of(by_agent.env("PARLOR_AGENT", "1")).refused(6, "only the operator");
    assert_eq!(
        stage.agent(&["default"]).data()["engine"]["llm"]["model"],
        "scripted"
    );
    stage.agent(&["default", "--clear"]).data();
    stage.agent(&["spawn"]).refused(2, "say where the model is");
}

#[test]
fn with_no_default_the_keys_and_harnesses_that_were_found_are_named() {
    let stage = Stage::new(echo);
    let harness = stage.workspace.join("codex");
    std::fs::write(&harness, "#!/bin/sh\n").unwrap();
    std::fs::set_permissions(&harness, PermissionsExt::from_mode(0o755)).unwrap();
    let outcome = Outcome::of(
        stage
            .command(&["spawn"])
            .env("PATH", &stage.workspace)
            .env("GROQ_API_KEY", KEY),
    );
    outcome.refused(2, "Keys found: GROQ_API_KEY (--llm-provider groq)");
    outcome.refused(2, "Harnesses found: codex (--harness codex).");
    assert!(!outcome.stdout.contains(KEY));
}

#[test]
fn proactive_agent_rests_for_fifteen_minutes_unless_told_otherwise() {
    let stage = Stage::new(echo);
    assert_eq!(
        stage.spawn("helper", &["--exec-mode", "proactive"])["every"]["secs"],
        15 * 60
    );
}
