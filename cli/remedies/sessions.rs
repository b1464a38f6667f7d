use parlor_api::reasons::SessionReason;

pub fn remedy(reason: &SessionReason, _parlor: &str) -> Option<String> {
    let remedy = match reason {
        SessionReason::OperatorsNode { .. } => {
            "Give the harness another, as in `parlor agent setup claude --node claude`."
        }
        SessionReason::OperatorsSession => "Set PARLOR_SESSION to your own.",
        SessionReason::NotBoundToNode => {
            "Ask the operator to run `parlor agent setup HARNESS`, and to start a new session."
        }
        SessionReason::GuardedRoomUnavailable => "Tell your operator.",
        SessionReason::PingRefused { trust_advice, .. }
        | SessionReason::PingAnswerUntrusted { trust_advice, .. } => trust_advice,
    };
    Some(remedy.to_owned())
}
