use parlor_api::{messages::Unwoken, reasons::MessageReason};
use serde_json::json;

use super::call;

pub fn remedy(reason: &MessageReason) -> Option<String> {
    let members = call("members", json!({}));
    Some(match reason {
        MessageReason::NotReadable { room, .. } => {
            let read = call("read", json!({ "room": room.short() }));
            format!("{read} lists them.")
        }
        MessageReason::Empty => "Give its text.".to_owned(),
        MessageReason::TooLong { .. } => {
            format!("Offer it as a file with {}.", call("send_file", json!({})))
        }
        MessageReason::TooManyRecipients { .. } => {
            "Leave out `to` to speak to the whole room.".to_owned()
        }
        MessageReason::BadReplyId { .. } => "`re` takes the id of a message.".to_owned(),
        MessageReason::OperationReused { .. } => "Use a new id.".to_owned(),
        MessageReason::SessionAbsent { .. } => format!("{members} lists those that it has."),
        MessageReason::WakesNobody {
            why: Unwoken::CannotBeWoken { .. },
        } => format!("{members} says why."),
        MessageReason::WakesNobody { .. } | MessageReason::NotReceived { .. } => return None,
    })
}
