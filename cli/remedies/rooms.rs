use parlor_api::reasons::RoomReason;

pub fn remedy(reason: &RoomReason, _parlor: &str) -> Option<String> {
    match *reason {}
}
