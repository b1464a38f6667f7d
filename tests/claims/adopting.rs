//! Whose claims an agent may take over.

use parlor_api::{
    Caller,
    claims::{Claim, Obstacle},
    reasons::{ClaimReason, Reason},
};
use serde_json::json;

use super::*;

#[test]
fn agent_adopts_only_from_a_session_that_has_ended_and_the_operator_from_any() {
    let [a] = room(["a"]);
    let mut agent = a.client();
    agent.caller = Caller {
        session: "new".into(),
        agent: true,
        ..Caller::terminal()
    };
    let mut adopt = |work: &str| {
        agent.call(&Claim {
            room: ROOM.into(),
            work: Some(work.into()),
            adopt: true,
            ..Claim::default()
        })
    };
    a.hook("old");
    for work in ["x", "y"] {
        claim(&a, work, &["--session", "old"]).data();
    }
    claim(&a, "operator's", &[]).data();
    for work in ["x", "operator's"] {
        let refusal = adopt(work).unwrap_err();
        let Some(Reason::Claim(ClaimReason::Held { obstacle, .. })) = refusal.reason.as_deref()
        else {
            panic!("{refusal}");
        };
        assert_eq!(*obstacle, Obstacle::WorkingSession);
    }
    claim(&a, "y", &["--adopt"]).data();

    let end = json!({ "session_id": "old", "hook_event_name": "SessionEnd", "reason": "clear" });
    Outcome::of_hook(&mut a.command(&["agent", "hook", "claude"]), &end);
    until("the session has ended", || board(&a)[0]["idle"] == "ended");
    assert_eq!(adopt("x").unwrap().claim.session_id.as_deref(), Some("new"));
}
