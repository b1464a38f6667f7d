//! The demo's race for one claim.

use parlor_api::{Result, fail};

use super::{Demo, ROOM};

const WORK: &str = "gh:acme/api#12";

pub fn race(demo: &Demo) -> Result<()> {
    demo.say("The planner and the builder reach for the same work at the same moment. The members agree on one holder.")?;
    let claim = [
        "room",
        "claim",
        ROOM,
        "--work",
        WORK,
        "--ttl",
        "30m",
        "--timeout",
        "30",
    ];
    let raced = demo.run_together(&["planner", "builder"], &claim)?;
    let (winner, loser) = match (raced[0].status.code(), raced[1].status.code()) {
        (Some(0), Some(1)) => ("planner", "builder"),
        (Some(1), Some(0)) => ("builder", "planner"),
        _ => fail!(
            Failed,
            "the demo cannot go on: the race did not give one winner and one loser."
        ),
    };

    demo.say(&format!(
        "The {winner} hands it over. Nobody else can get in between, and the token grows."
    ))?;
    demo.run(winner, &["room", "handoff", ROOM, WORK, "--to", loser])?;
    demo.run(loser, &["room", "claim", ROOM, "--work", WORK])?;
    demo.run(winner, &["room", "board", ROOM]).map(drop)
}
