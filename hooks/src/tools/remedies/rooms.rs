use parlor_api::reasons::RoomReason;

pub fn remedy(reason: &RoomReason) -> Option<String> {
    match *reason {}
}
