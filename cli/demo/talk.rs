//! The demo's first steps: a room, trust, and a message that reaches an agent.

use parlor_api::{
    Result,
    rooms::{Roster, Status},
};

use super::{Demo, ROOM};

pub fn meet(demo: &Demo) -> Result<()> {
    demo.say("Three nodes, each with its own key and daemon. They could be on three machines.")?;
    let planner = demo.add_node("planner")?;
    let builder = demo.add_node("builder")?;
    demo.add_node("visitor")?;

    demo.say("The planner founds a room, and the others join with a ticket.")?;
    demo.run("planner", &["room", "create", ROOM])?;
    let ticket = demo.run("planner", &["room", "invite", ROOM, "--uses", "2"])?;
    demo.run("builder", &["room", "join", &ticket])?;
    demo.run("visitor", &["room", "join", &ticket])?;

    demo.say("Joining gives no right to read. The planner and the builder trust each other; nobody trusts the visitor.")?;
    demo.run("planner", &["trust", "add", "builder", &builder])?;
    demo.run("builder", &["trust", "add", "planner", &planner])?;
    demo.run("visitor", &["trust", "add", "planner", &planner])?;
    demo.until("planner", |client| {
        let roster = client.call(&Roster {
            room: ROOM.to_owned(),
        })?;
        Ok(roster
            .members
            .iter()
            .all(|member| member.trusts_me && member.online))
    })
}

pub fn talk(demo: &Demo) -> Result<()> {
    demo.say(
        "The planner asks. The builder's hook puts the question into its agent's next turn, once.",
    )?;
    let ask = [
        "room",
        "post",
        ROOM,
        "Which port does the API use?",
        "--type",
        "ask",
        "--to",
        "builder",
        "--wait",
        "30s",
    ];
    let question = demo.run("planner", &ask)?;
    demo.hook("builder")?;
    demo.hook("builder")?;

    demo.say("The builder answers.")?;
    demo.run(
        "builder",
        &[
            "room", "post", ROOM, "8080", "--type", "answer", "--re", &question, "--wait", "30s",
        ],
    )?;
    demo.run("planner", &["room", "read", ROOM])?;

    demo.say("The visitor holds both messages, and no key to either.")?;
    demo.until("visitor", |client| {
        let status = client.call(&Status {
            room: ROOM.to_owned(),
        })?;
        Ok(status.summary.unreadable == 2)
    })?;
    demo.run("visitor", &["room", "read", ROOM]).map(drop)
}
