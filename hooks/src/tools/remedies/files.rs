use parlor_api::reasons::FileReason;
use serde_json::json;

use super::call;

pub fn remedy(reason: &FileReason) -> Option<String> {
    Some(match reason {
        FileReason::NotOffered { room, .. } => {
            format!("See {}.", call("files", json!({ "room": room.short() })))
        }
        FileReason::UntrustedSender { room, .. } => {
            format!("See {}.", call("members", json!({ "room": room.short() })))
        }
        FileReason::Exists { .. } => "Give another `name`, or none.".to_owned(),
        // No tool sets a time to last or an operation id, or waits for recipients.
        FileReason::ZeroTtl
        | FileReason::NobodyToWaitFor
        | FileReason::OfferedMeanwhile { .. }
        | FileReason::NotStored { .. }
        | FileReason::NotDelivered { .. } => return None,
    })
}
