use parlor_api::reasons::WorkReason;
use parlor_sync::RoomId;
use serde_json::json;

use super::call;

pub fn remedy(reason: &WorkReason) -> Option<String> {
    Some(match reason {
        WorkReason::NoSuchTask { room, .. } => format!("{} lists them.", list_tasks(room)),
        WorkReason::NoTaskReady { open: 0, .. } | WorkReason::Overlap { .. } => return None,
        WorkReason::NoTaskReady { room, .. } => {
            format!("{} says what each waits for.", list_tasks(room))
        }
        WorkReason::TaskNotReady { .. } => format!("Take another with {}.", task_action("next")),
        WorkReason::TaskReserved {
            for_this_node: true,
            ..
        } => format!("Take it with {}.", task_action("claim")),
        WorkReason::TaskReserved { .. } => "Take another.".to_owned(),
        WorkReason::TaskInProgress {
            by_this_node: true, ..
        } => format!("Take it over with {}.", task_action("adopt")),
        WorkReason::TaskInProgress { .. } => "Ask its holder, or take another.".to_owned(),
        WorkReason::EmptyNote => format!(
            "To remove a note, use {}.",
            call("note", json!({ "remove": true }))
        ),
        WorkReason::NoteUnreadable { room, .. } => {
            let members = call("members", json!({ "room": room.short() }));
            format!("{members} says whose trust is missing.")
        }
        WorkReason::IncompleteQuestion => "Give `to` for whom to ask.".to_owned(),
        WorkReason::NoAnswer {
            room,
            id,
            trust_advice,
            ..
        } => {
            let read = call("read", json!({ "room": room.short(), "thread": id }));
            let mut remedy = format!("The question stays open: {read} shows a later answer.");
            for advice in trust_advice {
                remedy += &format!(" For your operator: {advice}");
            }
            remedy
        }
    })
}

fn list_tasks(room: &RoomId) -> String {
    call("task", json!({ "action": "list", "room": room.short() }))
}

fn task_action(action: &str) -> String {
    call("task", json!({ "action": action }))
}
