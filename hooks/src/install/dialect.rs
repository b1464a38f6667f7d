//! What each harness accepts in a JSON file, beyond the standard. It loads no file that holds more.

use serde::de::IgnoredAny;

use super::{Edit, json::Json};
use crate::Harness;

#[derive(Clone, Copy)]
pub struct Dialect {
    pub comments: bool,
    pub trailing_commas: bool,
    pub byte_order_mark: bool,
}

impl Dialect {
    /// All that any of them accepts.
    pub const WIDEST: Self = Self {
        comments: true,
        trailing_commas: true,
        byte_order_mark: true,
    };
    pub const STANDARD: Self = Self {
        comments: false,
        trailing_commas: false,
        byte_order_mark: false,
    };
}

/// The error says why `harness` would not load the file.
pub fn check(harness: Harness, file: &Edit) -> Result<(), String> {
    let dialect = harness.dialect();
    let refused = |cause: String| format!("{harness} does not load it: {cause}");
    if file.has_byte_order_mark() && !dialect.byte_order_mark {
        return Err(refused(
            "it starts with a byte-order mark. Save it as plain UTF-8".to_owned(),
        ));
    }
    Json::parse_as(file.text(), dialect).map_err(refused)?;
    // The parser that keeps comments also lets a few slips pass, such as a tab inside a string.
    if !dialect.comments && !file.text().trim().is_empty() {
        serde_json::from_str::<IgnoredAny>(file.text())
            .map_err(|error| refused(error.to_string()))?;
    }
    Ok(())
}
