use super::*;

#[test]
fn between_tool_calls_only_addressed_messages_come_and_the_rest_wait_for_the_next_turn() {
    let [a, b] = briefed();
    for (harness, name) in [
        ("claude", "PostToolBatch"),
        ("codex", "PostToolUse"),
        ("opencode", "PostToolUse"),
    ] {
        a.post("for everyone", &[]);
        tell(&a, "for you", &[]);
        let mut subagent = event("s", name);
        subagent["agent_id"] = json!("child");
        assert_eq!(
            feed(&mut b.command(&["agent", "hook", harness]), subagent),
            Value::Null
        );
        let output = fire(&b, harness, "s", name);
        assert_eq!(output["hookSpecificOutput"]["hookEventName"], name);
        holds(&output, 1, "for you");
        holds(&output, 0, "for everyone");
        assert_eq!(fire(&b, harness, "s", name), Value::Null);
        let next = fire(&b, harness, "s", "UserPromptSubmit");
        holds(&next, 0, "for you");
        holds(&next, 1, "for everyone");
    }
}

#[test]
fn gemini_glimpses_a_message_once_and_gets_it_again_next_turn() {
    let [a, b] = briefed();
    tell(&a, "maybe to a subagent", &[]);
    holds(
        &fire(&b, "gemini", "s", "AfterTool"),
        1,
        "maybe to a subagent",
    );
    assert_eq!(fire(&b, "gemini", "s", "AfterTool"), Value::Null);
    holds(
        &fire(&b, "gemini", "s", "BeforeAgent"),
        1,
        "maybe to a subagent",
    );
    assert_eq!(fire(&b, "gemini", "s", "AfterTool"), Value::Null);
}

#[test]
fn only_an_urgent_message_or_the_answer_to_its_question_continues_a_turn() {
    let [a, b] = briefed();
    let stop = || fire(&b, "claude", "s", "Stop");
    let [question, remark] = ["ask", "info"].map(|kind| {
        b.post(
            "which port?",
            &["--type", kind, "--session", "s", "--wait", "60"],
        )
    });
    a.post("urgent for all", &["--urgent"]);
    a.post("thanks", &["--re", &remark, "--wait", "60"]);
    assert_eq!(stop(), Value::Null);

    a.post("8080", &["--re", &question, "--wait", "60"]);
    let continued = stop();
    assert_eq!(continued["decision"], "block");
    holds(&continued["reason"], 1, r#"\"8080\""#);
    holds(&continued["reason"], 1, "thanks");
    assert_eq!(stop(), Value::Null);

    tell(&a, "now", &["--urgent"]);
    assert_eq!(stop()["decision"], "block");
}

#[test]
fn automatic_turns_are_capped_and_the_message_still_arrives() {
    let [a, b] = briefed();
    // Seven times in one turn, and ten times in all.
    for allowed in [7, 3] {
        let continued = (0..=allowed).filter(|number| {
            tell(&a, &format!("urgent {number}"), &["--urgent"]);
            fire(&b, "codex", "s", "Stop") != Value::Null
        });
        assert_eq!(continued.count(), allowed);
        assert!(b.hook("s").contains(&format!("urgent {allowed}")));
    }
}

#[test]
fn locked_node_is_reported_at_the_start_of_a_turn_and_never_continues_one() {
    let home = Home::new();
    Outcome::fed(
        &mut home.parlor(&["node", "create", "gemini", "--passphrase", "--json"]),
        "secret\nsecret\n",
    )
    .data();
    for words in [
        &["agent", "hook", "gemini"][..],
        &["agent", "hook", "gemini", "--nonsense"],
    ] {
        let fire = |name| feed(&mut home.parlor(words), event("s", name));
        let told = fire("BeforeAgent");
        assert_eq!(told["hookSpecificOutput"]["hookEventName"], "BeforeAgent");
        holds(
            &told,
            1,
            if words.len() == 3 {
                "is locked"
            } else {
                "unexpected argument"
            },
        );
        assert_eq!(
            ["AfterTool", "AfterAgent", "Notification"].map(fire),
            [const { Value::Null }; 3]
        );
    }
}

#[test]
fn lapsed_claim_is_told_between_tool_calls_and_a_renewal_is_not() {
    let [_a, b] = briefed();
    let act = |words: &[&str]| {
        b.run(&[&["room"], words, &["--session", "s", "--timeout", "60"]].concat())
    };
    let claim = || act(&["claim", ROOM, "--work", "gh:acme/shop#1"]).data();
    claim();
    act(&["renew", ROOM, "gh:acme/shop#1"]).data();
    assert_eq!(fire(&b, "claude", "s", "PostToolBatch"), Value::Null);
    // A renewal that is agreed too late has let the claim lapse, so each try starts with a claim.
    crate::claims::settled(|| {
        claim();
        act(&["renew", ROOM, "gh:acme/shop#1", "--ttl", "1"])
    })
    .data();
    until("it is told", || {
        fire(&b, "claude", "s", "PostToolBatch")
            .to_string()
            .contains("gh:acme/shop#1")
    });
}
