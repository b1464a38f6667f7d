use std::time::Duration;

use parlor_api::{
    Code, Result,
    claims::{Attempt, Board, Claim, Claimed, Obstacle, Voters},
    events::Event,
    reasons::{ClaimReason, Reason},
};

use crate::testing::{ROOM, TestNode, team, until};

const HOUR: Duration = Duration::from_secs(3600);

fn claim(node: &TestNode, work: &str, ttl: Option<Duration>) -> Result<Claimed> {
    let attempt = Attempt {
        timeout: Some(Duration::from_secs(60)),
        op: None,
    };
    node.call(&Claim {
        room: ROOM.into(),
        work: Some(work.into()),
        ttl,
        attempt,
        ..Claim::default()
    })
}

fn claimed_work(node: &TestNode) -> Vec<String> {
    let board = node
        .call(&Board {
            room: ROOM.into(),
            local: true,
        })
        .unwrap();
    board.claims.into_iter().map(|claim| claim.work).collect()
}

fn two_voters() -> [TestNode; 2] {
    let nodes = team(["a", "b"]);
    until("both vote", || {
        let voting = nodes[1].call(&Voters { room: ROOM.into() }).unwrap();
        voting.voters.len() == 2 && !voting.changing
    });
    nodes
}

#[test]
fn loser_gets_a_typed_reason_that_names_no_command() {
    let [a, b] = two_voters();
    claim(&a, "gh:acme/api#12", None).unwrap();
    let error = claim(&b, "ACME/api#12", None).unwrap_err();
    assert!(error.message.ends_with("with no expiry."), "{error}");
    assert!(matches!(
        error.reason.as_deref(),
        Some(Reason::Claim(ClaimReason::Held {
            obstacle: Obstacle::OtherMember,
            ..
        }))
    ));
}

#[test]
fn claim_lapses_only_once_a_majority_of_the_clocks_say_so() {
    let [a, b] = two_voters();
    claim(&a, "deploy", Some(HOUR)).unwrap();
    b.advance(2 * HOUR);
    assert_eq!(claim(&b, "deploy", None).unwrap_err().code, Code::Refused);
    a.advance(2 * HOUR);
    assert!(claimed_work(&a).is_empty());
    claim(&b, "deploy", None).unwrap();
}

#[test]
fn claim_and_its_token_outlast_a_restart() {
    let [a] = team(["a"]);
    let first = claim(&a, "deploy", None).unwrap();
    let again = claim(&a.restart(), "deploy", None).unwrap();
    assert!(again.already);
    assert_eq!(again.claim.token, first.claim.token);
}

#[test]
fn another_members_claim_comes_with_an_event() {
    let [a, b] = two_voters();
    let events = b
        .node()
        .events
        .follow(|event| matches!(event, Event::Claims { .. }));
    claim(&a, "deploy", None).unwrap();
    until("b is told", || {
        !events.take().is_empty() && claimed_work(&b) == ["deploy"]
    });
}
