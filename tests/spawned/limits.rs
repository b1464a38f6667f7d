use super::*;

/// A model that never finishes.
fn restless(request: &Request) -> Reply {
    Reply::Says(
        format!("so far {}", request.number),
        vec![("list_files".into(), "{}".into())],
    )
}

#[test]
fn max_iterations_stops_the_turn_and_keeps_the_partial_answer() {
    let stage = Stage::new(restless);
    stage.spawn("helper", &[AUTONOMOUS, &["--max-iterations", "3"]].concat());
    let stopped = stage.ask("helper", "go");
    stopped.refused(
        1,
        "so far 2\n\n[Stopped: it made 3 model calls in this turn (--max-iterations)]",
    );
    assert_eq!(
        (
            stage.server.requests().len(),
            &stopped.envelope()["data"]["message"]["type"]
        ),
        (3, &json!("blocked"))
    );
    stage.ask("helper", "go on").refused(1, "so far 5");
}

#[test]
fn max_tokens_stops_the_agent_until_it_is_given_more() {
    let stage = Stage::new(restless);
    stage.spawn("helper", &[AUTONOMOUS, &["--max-tokens", "200"]].concat());
    stage
        .ask("helper", "go")
        .refused(1, "so far 1\n\n[Stopped: its budget of 200 tokens is spent");
    stage.ask("helper", "go on").refused(1, "--max-tokens");
    assert_eq!(stage.server.requests().len(), 2);
    stage
        .agent(&[
            "resume",
            "helper",
            "--max-tokens",
            "50",
            "--prompt",
            "go on",
            "--wait",
        ])
        .refused(1, "so far 2");
}

#[test]
fn proactive_agent_starts_by_itself_until_max_auto_turns_and_again_after_a_person() {
    let [a] = room(["a"]);
    let stage = Stage::on(a, |request| {
        say(["NOTHING", "disk is full", "yes", "still full"][request.number.min(3)])
    });
    stage.spawn(
        "helper",
        &["--room", ROOM, "--every", "1s", "--max-auto-turns", "2"],
    );
    let texts = eventually("it stops", || {
        Some(stage.node.texts()).filter(|texts| texts.len() == 2)
    });
    assert!(
        texts[0] == "disk is full" && texts[1].contains("--max-auto-turns"),
        "{texts:?}"
    );
    assert_eq!(stage.answer("helper", "there?"), "yes");
    stage.node.hears("still full");
}

#[test]
fn max_auto_turns_stops_another_agent_from_keeping_it_busy() {
    let [a, b] = team(["a", "b"]);
    let stage = Stage::on(a, echo);
    stage.spawn(
        "helper",
        &[
            "--room",
            ROOM,
            "--accept-from",
            "b/bot",
            "--max-auto-turns",
            "2",
        ],
    );
    let ask = || {
        b.run(&[
            "--session",
            "bot",
            "agent",
            "ask",
            "a/helper",
            "--room",
            ROOM,
            "--question",
            "hi",
            "--wait",
        ])
    };
    b.post("from another session", &["--to", "a/helper"]);
    assert_eq!([ask().code, ask().code], [Some(0); 2]);
    ask().refused(1, "--max-auto-turns");
    assert_eq!(stage.server.requests().len(), 2);
}

#[test]
fn long_conversation_is_summarised_to_stay_within_max_context_tokens() {
    let stage = Stage::new(|request| {
        say(if request.is_from("helper") {
            "noted"
        } else {
            "the first was about plums"
        })
    });
    stage.spawn("helper", &["--max-context-tokens", "2000"]);
    (0..12).for_each(|number| {
        _ = stage.answer(
            "helper",
            &format!("question-{number}. {}", "words ".repeat(150)),
        )
    });
    stage.crash("helper");
    stage
        .agent(&["resume", "helper", "--prompt", "and now?", "--wait"])
        .data();
    let last = stage.server.last();
    assert!(
        last.has("the first was about plums")
            && last.has("question-11.")
            && !last.has("question-0.")
    );
    for request in stage.server.requests() {
        let given = ["system", "user", "assistant"].map(|role| request.texts(role).concat().len());
        assert!(given.iter().sum::<usize>() <= 2000 * 3, "{given:?}");
    }
}

#[test]
fn question_that_does_not_fit_is_refused_and_then_costs_few_calls_to_summarise() {
    let stage = Stage::new(|_| say("noted"));
    stage.spawn("helper", &["--max-context-tokens", "2000"]);
    stage
        .ask("helper", &"too long ".repeat(10_000))
        .refused(1, "does not fit in 2000 tokens");
    assert_eq!(stage.answer("helper", "short again"), "noted");
    assert!(
        stage.server.requests().len() <= 4,
        "{} calls",
        stage.server.requests().len()
    );
}
