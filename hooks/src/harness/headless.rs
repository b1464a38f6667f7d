//! A harness that runs one prompt with no terminal, and prints what happens as lines of JSON.

use serde_json::Value;

pub trait Headless: Sync {
    /// What starts a turn, in a new session or in the one given.
    ///
    /// The prompt goes to standard input, where no option can hide in it and no other user sees it.
    fn arguments(&self, model: Option<&str>, session: Option<&str>) -> Vec<String>;

    /// What one line of its output says.
    fn read<'a>(&self, event: &'a Value) -> Report<'a>;
}

#[derive(Default)]
pub struct Report<'a> {
    pub session: Option<&'a str>,
    pub text: Option<&'a str>,
    pub tool: Option<&'a str>,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub error: Option<&'a str>,
}

/// The sum of the counts that are among `fields` of `usage`.
pub(super) fn sum(usage: &Value, fields: &[&str]) -> u64 {
    fields
        .iter()
        .filter_map(|field| usage[field].as_u64())
        .sum()
}
