//! The demo's first steps: a room, trust, and a message that reaches an agent.

use parlor_api::{
    Result,
    rooms::{Roster, Status},
};

use super::{ROOM, Stage};

pub fn meet(stage: &Stage) -> Result<()> {
    stage.say("Three nodes, each with its own key and daemon. They could be on three machines.")?;
    let (planner, builder) = (stage.add_node("planner")?, stage.add_node("builder")?);
    stage.add_node("visitor")?;

    stage.say("The planner founds a room, and the others join with a ticket.")?;
    stage.run("planner", &["room", "create", ROOM])?;
    let ticket = stage.run("planner", &["room", "invite", ROOM, "--uses", "2"])?;
    stage.run("builder", &["room", "join", &ticket])?;
    stage.run("visitor", &["room", "join", &ticket])?;

    stage.say("Joining gives no right to read. The planner and the builder trust each other; nobody trusts the visitor.")?;
    stage.run("planner", &["trust", "add", "builder", &builder])?;
    stage.run("builder", &["trust", "add", "planner", &planner])?;
    stage.run("visitor", &["trust", "add", "planner", &planner])?;
    stage.until("planner", |client| {
        Ok(client
            .call(&Roster {
                room: ROOM.to_owned(),
            })?
            .members
            .iter()
            .all(|member| member.trusts_me && member.online))
    })
}

pub fn talk(stage: &Stage) -> Result<()> {
    stage.say(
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
    let question = stage.run("planner", &ask)?;
    stage.hook("builder")?;
    stage.hook("builder")?;

    stage.say("The builder answers.")?;
    stage.run(
        "builder",
        &[
            "room", "post", ROOM, "8080", "--type", "answer", "--re", &question, "--wait", "30s",
        ],
    )?;
    stage.run("planner", &["room", "read", ROOM])?;

    stage.say("The visitor holds both messages, and no key to either.")?;
    stage.until("visitor", |client| {
        Ok(client
            .call(&Status {
                room: ROOM.to_owned(),
            })?
            .summary
            .unreadable
            == 2)
    })?;
    stage.run("visitor", &["room", "read", ROOM]).map(drop)
}
