use parlor_api::reasons::StoreReason;

pub fn remedy(reason: &StoreReason, parlor: &str) -> Option<String> {
    Some(match reason {
        StoreReason::DamagedLog { .. } | StoreReason::DamagedEntry { .. } => {
            format!("Run `{parlor} node repair`.")
        }
        StoreReason::UnreadableRow { .. } => {
            format!(
                "If a later version of Parlor wrote it, upgrade. Otherwise run `{parlor} node repair`."
            )
        }
    })
}
