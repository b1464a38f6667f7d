use parlor_api::{messages::Unwoken, reasons::MessageReason};

pub fn remedy(reason: &MessageReason, parlor: &str) -> Option<String> {
    let remedy = match reason {
        MessageReason::NotReadable { room, .. } => {
            return Some(format!("`{parlor} room read {}` lists them.", room.short()));
        }
        MessageReason::Empty => "Give its text, or `-` to read it from standard input.",
        MessageReason::TooLong { .. } => "Offer it as a file with `parlor room send`.",
        MessageReason::TooManyRecipients { .. } => "Leave out --to to speak to the whole room.",
        MessageReason::BadReplyId { .. } => "--re takes the id of a message.",
        MessageReason::OperationReused { .. } => "Use a new id with --op.",
        MessageReason::SessionAbsent { .. } => "`room ping` lists those that it has.",
        MessageReason::WakesNobody {
            why: Unwoken::CannotBeWoken { .. },
        } => "`room ping` says why.",
        MessageReason::WakesNobody { .. } | MessageReason::NotReceived { .. } => return None,
    };
    Some(remedy.to_owned())
}
