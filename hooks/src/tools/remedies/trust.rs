use parlor_api::reasons::TrustReason;

/// No tool changes trust or restores a node.
pub fn remedy(_: &TrustReason) -> Option<String> {
    Some("Ask your operator.".to_owned())
}
