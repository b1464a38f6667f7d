use parlor_api::reasons::MessageReason;

pub fn remedy(reason: &MessageReason, parlor: &str) -> Option<String> {
    Some(match reason {
        MessageReason::NotReadable { room, .. } => {
            format!("`{parlor} room read {}` lists them.", room.short())
        }
    })
}
