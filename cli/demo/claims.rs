//! The demo's race for one claim.

use parlor_node::{Result, fail};

use super::{ROOM, Stage};

const WORK: &str = "gh:acme/api#12";

pub fn race(stage: &Stage) -> Result<()> {
    stage.say("The planner and the builder reach for the same work at the same moment. The members agree on one holder.")?;
    let claim = ["room", "claim", ROOM, "--work", WORK, "--ttl", "30m", "--timeout", "30"];
    let (mut winners, mut losers) = (Vec::new(), Vec::new());
    for (node, racer) in ["planner", "builder"].map(|node| (node, stage.start(node, &claim))) {
        match stage.finish(node, &claim, racer?)?.status.code() {
            Some(0) => winners.push(node),
            Some(1) => losers.push(node),
            _ => {}
        }
    }
    let (&[winner], &[loser]) = (&winners[..], &losers[..]) else {
        fail!(Failed, "the demo cannot go on: the race did not give one winner and one loser.")
    };

    stage
        .say(&format!("The {winner} hands it over. Nobody else can get in between, and the token grows."))?;
    stage.run(winner, &["room", "handoff", ROOM, WORK, "--to", loser])?;
    stage.run(loser, &["room", "claim", ROOM, "--work", WORK])?;
    stage.run(winner, &["room", "board", ROOM]).map(drop)
}
