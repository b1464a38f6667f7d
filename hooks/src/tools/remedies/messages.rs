use parlor_api::reasons::MessageReason;
use serde_json::json;

use super::call;

pub fn remedy(reason: &MessageReason) -> Option<String> {
    Some(match reason {
        MessageReason::NotReadable { room, .. } => {
            format!(
                "{} lists them.",
                call("read", json!({ "room": room.short() }))
            )
        }
    })
}
