//! A room's title, which is sealed with the room's secret.

use parlor_api::{Result, fail, reasons::RoomReason};
use parlor_crypto::SealingKey;

const MAX_TITLE: usize = 200;
const TITLE: &[u8] = b"title";

pub fn seal_title(secret: &SealingKey, title: &str) -> Result<Vec<u8>> {
    let title = title.trim();
    if title.is_empty() || title == "." || title.len() > MAX_TITLE {
        fail!(RoomReason::BadTitle { limit: MAX_TITLE });
    }
    Ok(secret.derive("title").seal(TITLE, title.as_bytes()))
}

pub fn open_title(secret: &SealingKey, sealed: &[u8]) -> Option<String> {
    String::from_utf8(secret.derive("title").open(TITLE, sealed).ok()?)
        .ok()
        .filter(|title| title.len() <= MAX_TITLE)
}
