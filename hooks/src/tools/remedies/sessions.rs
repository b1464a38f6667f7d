use parlor_api::reasons::SessionReason;

pub fn remedy(reason: &SessionReason) -> Option<String> {
    let remedy = match reason {
        SessionReason::OperatorsNode { .. } => {
            "Ask your operator to give the harness another, as in `parlor agent setup claude --node claude`."
        }
        SessionReason::OperatorsSession => {
            "Ask your operator to start you in a session of your own."
        }
        SessionReason::NotBoundToNode => {
            "Ask your operator to run `parlor agent setup HARNESS`, and to start a new session."
        }
        SessionReason::GuardedRoomUnavailable => "Tell your operator.",
        SessionReason::PingRefused { trust_advice, .. }
        | SessionReason::PingAnswerUntrusted { trust_advice, .. } => {
            return Some(format!("For your operator: {trust_advice}"));
        }
    };
    Some(remedy.to_owned())
}
