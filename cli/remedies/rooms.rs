use parlor_api::{
    NodeDir,
    reasons::{Elsewhere, RoomReason},
    rooms::RoomName,
    text::listed,
};

pub fn remedy(reason: &RoomReason, parlor: &str) -> Option<String> {
    use RoomReason::*;

    Some(match reason {
        NoneBoundHere {
            rooms,
            caller_is_agent,
        } => name_or_bind(rooms, *caller_is_agent, parlor),
        UnknownRoom { elsewhere, .. } => return look(elsewhere),
        NoRoomOnMachine => "Run `parlor room create TITLE`, or give --ticket.".to_owned(),
        NoAdminOnMachine { .. } => "Get a ticket from one, and give it with --ticket.".to_owned(),
        NeedsTicket { node, .. } => {
            let parlor = NodeDir::command_for(node);
            format!("Get a ticket from an admin, and run `{parlor} room join TICKET`.")
        }
        BadTitle { .. } => "Put more in --description.".to_owned(),
        RetentionWouldErase { .. } => "Nothing was changed. To go ahead, add --yes.".to_owned(),
        SeveralJoinersAtOneAddress => {
            "Leave out --uses, and make a ticket for each --at.".to_owned()
        }
        JoinerBeyondLoopback { .. } => "Change PARLOR_LISTEN.".to_owned(),
        NotATicket { .. } => "An admin makes one with `parlor room invite`.".to_owned(),
        IssuerUnreachable { .. } => REACH_ISSUER.to_owned(),
        CatchUpStalled { room } => format!(
            "It goes on by itself: see `{parlor} room status {}`.",
            room.short()
        ),
        NeedsUpgrade { room, .. } => format!(
            "Upgrade there, or have an admin go on without them: `{parlor} room upgrade {} --force`.",
            room.short()
        ),
        StillJoining { room } => format!(
            "`{parlor} room status {}` shows how far it is.",
            room.short()
        ),
        LastAdmin { room } => format!("First run `{parlor} room role {} WHO admin`.", room.short()),
        RemovingSelf { room } => format!("To leave, run `{parlor} room leave {}`.", room.short()),
        UnclearWhoseAgents { .. } => {
            "Add --with-agents to remove them too, or --only to leave them.".to_owned()
        }
    })
}

const REACH_ISSUER: &str = "Its node must be running and reachable from here (if it is behind NAT \
    and this machine is not, ask for a ticket made with `--at HOST:PORT`); then try again with the \
    same ticket.";

fn name_or_bind(rooms: &[RoomName], caller_is_agent: bool, parlor: &str) -> String {
    let run = if caller_is_agent {
        "have the operator run"
    } else {
        "run"
    };
    let rooms = RoomName::list(rooms);
    format!("Name one ({rooms}), or {run} `{parlor} room bind ROOM`.")
}

fn look(elsewhere: &Elsewhere) -> Option<String> {
    match elsewhere {
        Elsewhere::Nowhere => None,
        Elsewhere::OtherRepository => Some(Elsewhere::OTHER_REPOSITORY.to_owned()),
        Elsewhere::OtherNodes(nodes) => Some(format!(
            "If it is a room of another node of this machine ({}), add --node NAME.",
            listed(nodes.iter().cloned())
        )),
    }
}
