use parlor_api::{claims::Obstacle, reasons::ClaimReason};
use serde_json::json;

use super::call;

const SETTLE: &str = "It may yet take effect; make the same call again to settle it.";

pub fn remedy(reason: &ClaimReason) -> Option<String> {
    let board = |room: String| call("board", json!({ "room": room }));
    Some(match reason {
        ClaimReason::Held {
            room,
            work,
            obstacle,
            ..
        } => {
            return for_obstacle(*obstacle, &room.short(), work);
        }
        ClaimReason::NotHeld { room, .. } => format!("{} lists the claims.", board(room.short())),
        ClaimReason::Unconfirmed { silent, .. } if silent.is_empty() => SETTLE.to_owned(),
        ClaimReason::Unconfirmed { .. } => {
            format!(
                "{SETTLE} If they stay away, ask your operator: no tool starts or replaces them."
            )
        }
        ClaimReason::GrantedTooLate => {
            "Make the same call again, with a longer `ttl` if this keeps happening.".to_owned()
        }
        ClaimReason::Incompatible { .. } => {
            "Both must run the same version of Parlor: ask your operator.".to_owned()
        }
        ClaimReason::RoomFull { room } => {
            format!("Release some; {} lists them.", board(room.short()))
        }
        ClaimReason::FirstResultEnded { .. } => "Claim it again.".to_owned(),
        ClaimReason::IsTask { room, task } => {
            let arguments = json!({ "action": "claim", "room": room.short(), "task": task });
            format!("Start it with {}.", call("task", arguments))
        }
        ClaimReason::NothingNamed => "Say what to claim, with `work`, `paths` or both.".to_owned(),
        ClaimReason::BadWork => "Give `work` one such as `gh:owner/repo#12`.".to_owned(),
        ClaimReason::TtlTooShort => "Leave `ttl` out for a claim that does not expire.".to_owned(),
        ClaimReason::OutsideRepository { .. } => "Claim it by name with `work`.".to_owned(),
        ClaimReason::ShallowClone { .. } => {
            "Its whole history must be fetched, which no tool does: ask your operator.".to_owned()
        }
    })
}

fn for_obstacle(obstacle: Obstacle, room: &str, work: &str) -> Option<String> {
    Some(match obstacle {
        Obstacle::ThisSession => {
            let release = call("release", json!({ "room": room, "work": work }));
            format!("To give it up, run {release}.")
        }
        Obstacle::AdoptableSession => "That is another session of this node; if it is gone, take \
             its claim over with the argument or action `adopt`."
            .to_owned(),
        Obstacle::HandoffToThisNode => {
            let claim = call("claim", json!({ "room": room }));
            let decline = call("decline", json!({ "room": room }));
            format!("Take it with {claim}, or turn it down with {decline}.")
        }
        other => other.general_advice()?.to_owned(),
    })
}
