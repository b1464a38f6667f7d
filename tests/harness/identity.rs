use super::*;

fn post_with(node: &Node, variables: &[(&str, &str)]) -> Outcome {
    Outcome::of(
        node.home
            .parlor(&["room", "post", ROOM, "hello", "--json"])
            .envs(variables.iter().copied()),
    )
}

#[test]
fn command_with_no_session_variable_or_several_acts_as_the_harness_above_it() {
    let [b] = room(["b"]);
    let outer = b.home.node("outer");
    outer.hook("outer");
    // This process is the harness, as it is for every test: the home keeps them apart.
    fire(&b, "gemini", "inner", "BeforeAgent");
    for variables in [
        &[("GEMINI_CLI", "1")][..],
        &[("GEMINI_CLI", "1"), ("CLAUDE_CODE_SESSION_ID", "outer")],
        &[
            ("CODEX_SESSION_ID", "inner"),
            ("CLAUDE_CODE_SESSION_ID", "outer"),
        ],
    ] {
        let id = post_with(&b, variables).data()["id"].take();
        let message = last_message(&b);
        assert_eq!(
            [&message["id"], &message["session"]],
            [&id, &json!("inner")]
        );
    }
}

#[test]
fn persons_own_node_variable_does_not_reach_the_agent() {
    let [b] = room(["b"]);
    b.home.node("default");
    let inherited = ("PARLOR_NODE", "default");
    let told = feed(
        b.home
            .parlor(&["agent", "hook", "claude"])
            .envs([inherited]),
        event("s", "UserPromptSubmit"),
    );
    holds(&told, 1, "there is no node `claude`");
    feed(
        b.command(&["agent", "hook", "claude"]).envs([inherited]),
        event("s", "UserPromptSubmit"),
    );
    post_with(&b, &[inherited, ("CLAUDE_CODE_SESSION_ID", "s")]).data();
    assert_eq!(last_message(&b)["session"], "s");
    post_with(
        &b,
        &[("PARLOR_NODE", "third"), ("CLAUDE_CODE_SESSION_ID", "s")],
    )
    .refused(6, "act as another");
}

#[test]
fn node_that_parlor_appoints_outranks_the_installed_one_and_an_inherited_session() {
    let [b] = room(["b"]);
    let installed = b.home.node("claude");
    installed.hook("outer");
    let pane = [("PARLOR_AGENT", "1"), ("PARLOR_NODE", "b")];
    holds(
        &feed(
            installed.command(&["agent", "hook", "claude"]).envs(pane),
            event("s", "UserPromptSubmit"),
        ),
        1,
        "you are in room",
    );
    post_with(
        &b,
        &[
            pane[0],
            pane[1],
            ("PARLOR_SESSION", "spawned"),
            ("CLAUDE_CODE_SESSION_ID", "outer"),
        ],
    )
    .data();
    assert_eq!(last_message(&b)["session"], "spawned");
}
