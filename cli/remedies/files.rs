use parlor_api::reasons::FileReason;

pub fn remedy(reason: &FileReason, parlor: &str) -> Option<String> {
    Some(match reason {
        FileReason::ZeroTtl => "Give --ttl a time such as 2h or 7d.".to_owned(),
        FileReason::NobodyToWaitFor => "Add --to WHO, or leave out --wait.".to_owned(),
        FileReason::OfferedMeanwhile { .. } => return None,
        FileReason::NotOffered { room, .. } => {
            format!("See `{parlor} room files {}`.", room.short())
        }
        FileReason::UntrustedSender { room, .. } => {
            format!("See `{parlor} room roster {}`.", room.short())
        }
        FileReason::Exists { .. } => {
            "Give another --out, or --dir for a folder to put it in.".to_owned()
        }
        FileReason::NotStored { .. } => "Stay online until it has run `room get`.".to_owned(),
        FileReason::NotDelivered { advice, .. } if advice.is_empty() => return None,
        FileReason::NotDelivered { advice, .. } => advice.join(" "),
    })
}
