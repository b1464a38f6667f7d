use std::path::Path;

use parlor_api::{
    claims::{Obstacle, absent_voters_advice},
    reasons::ClaimReason,
    text::shell_word,
};
use parlor_sync::RoomId;

const SETTLE: &str = "It may yet take effect; run the same command again to settle it.";

pub fn remedy(reason: &ClaimReason, parlor: &str) -> Option<String> {
    let command = |verb: &str, room: &RoomId| format!("{parlor} room {verb} {}", room.short());
    Some(match reason {
        ClaimReason::Held {
            room,
            work,
            obstacle,
            ..
        } => {
            return for_obstacle(*obstacle, work, |verb| command(verb, room));
        }
        ClaimReason::NotHeld { room, .. } => {
            format!("`{}` lists the claims.", command("board", room))
        }
        ClaimReason::Unconfirmed { silent, .. } if silent.is_empty() => SETTLE.to_owned(),
        ClaimReason::Unconfirmed {
            room, agreement, ..
        } => {
            format!(
                "{SETTLE} {}",
                absent_voters_advice(parlor, *room, *agreement)
            )
        }
        ClaimReason::GrantedTooLate => {
            "Run the same command again, with a longer --ttl if this keeps happening.".to_owned()
        }
        ClaimReason::Incompatible { .. } => "Run the same version of Parlor on both.".to_owned(),
        ClaimReason::RoomFull { room } => {
            format!("Release some; `{}` lists them.", command("board", room))
        }
        ClaimReason::FirstResultEnded { .. } => "Claim it with a new --op id.".to_owned(),
        ClaimReason::IsTask { room, task } => {
            format!("Start it with `{} {task}`.", command("task claim", room))
        }
        ClaimReason::NothingNamed => {
            "Say what to claim, with --work REF, --path PATH or both.".to_owned()
        }
        ClaimReason::BadWork => "--work takes one such as `gh:owner/repo#12`.".to_owned(),
        ClaimReason::TtlTooShort => "Leave --ttl out for a claim that does not expire.".to_owned(),
        ClaimReason::OutsideRepository { .. } => "Claim it by name with --work.".to_owned(),
        ClaimReason::ShallowClone { root } => for_shallow_clone(root),
    })
}

fn for_obstacle(
    obstacle: Obstacle,
    work: &str,
    command: impl Fn(&str) -> String,
) -> Option<String> {
    Some(match obstacle {
        Obstacle::ThisSession => {
            format!(
                "To give it up, run `{} {}`.",
                command("release"),
                shell_word(work)
            )
        }
        Obstacle::AdoptableSession => {
            "That is another session of this node; if it is gone, claim it with --adopt.".to_owned()
        }
        Obstacle::HandoffToThisNode => {
            format!(
                "Take it with `{}`, or turn it down with `{}`.",
                command("claim"),
                command("decline")
            )
        }
        other => other.general_advice()?.to_owned(),
    })
}

fn for_shallow_clone(root: &Path) -> String {
    let git = format!("git -C {}", shell_word(&root.to_string_lossy()));
    format!(
        "Run `{git} fetch --unshallow`, or `{git} config parlor.repository COMMIT` with what \
         `git rev-list --first-parent --max-parents=0 origin/HEAD` prints in a full clone."
    )
}
