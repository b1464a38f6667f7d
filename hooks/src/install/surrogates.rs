//! JSON may hold half a surrogate pair, such as `\ud83d`, where JavaScript cut a text short. No Rust string
//! can, so the parser gets another character in place of that escape's backslash.

use std::ops::RangeInclusive;

const FIRST_HALF: RangeInclusive<u16> = 0xd800..=0xdbff;
const SECOND_HALF: RangeInclusive<u16> = 0xdc00..=0xdfff;
const ESCAPE_LENGTH: usize = r"\u0000".len();

/// The character that stands for those backslashes. The text has no other use for it.
#[derive(Clone, Copy)]
pub struct Mask(char);

impl Mask {
    pub fn for_text(text: &str) -> Result<Self, String> {
        let mut noncharacters = '\u{fdd0}'..='\u{fdef}';
        let unused = noncharacters.find(|c| !text.contains(*c));
        unused.map(Self).ok_or("it is not text".to_owned())
    }

    pub fn hide(self, text: &str) -> String {
        let mut hidden = String::with_capacity(text.len());
        let mut rest = text;
        while let Some((before, escaped)) = rest.split_once('\\') {
            hidden += before;
            let escape = &rest[before.len()..];
            // How much of what follows the backslash holds no escape of its own.
            let (backslash, skipped) = if is_pair(escape) {
                ('\\', ESCAPE_LENGTH)
            } else if is_in(&FIRST_HALF, escape) || is_in(&SECOND_HALF, escape) {
                (self.0, 0)
            } else {
                ('\\', usize::from(escaped.starts_with('\\')))
            };
            hidden.push(backslash);
            hidden += &escaped[..skipped];
            rest = &escaped[skipped..];
        }
        hidden + rest
    }

    pub fn reveal(self, text: &str) -> String {
        text.replace(self.0, "\\")
    }
}

fn is_pair(text: &str) -> bool {
    is_in(&FIRST_HALF, text) && is_in(&SECOND_HALF, &text[ESCAPE_LENGTH..])
}

/// Whether `text` starts with the escape for one of `units`.
fn is_in(units: &RangeInclusive<u16>, text: &str) -> bool {
    let digits = text.strip_prefix("\\u").and_then(|rest| rest.get(..4));
    digits
        .and_then(|digits| u16::from_str_radix(digits, 16).ok())
        .is_some_and(|unit| units.contains(&unit))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_string_parses_and_comes_back_as_it_was(
            text in r#""(\\ud83d|\\uDE00|\\\\|\\"|\\u00e9|ud83d|é|\x{fdd0}){0,8}""#,
        ) {
            let mask = Mask::for_text(&text).unwrap();
            let hidden = mask.hide(&text);
            prop_assert!(serde_json::from_str::<String>(&hidden).is_ok(), "{}", hidden);
            prop_assert_eq!(hidden == text, serde_json::from_str::<String>(&text).is_ok());
            prop_assert_eq!(mask.reveal(&hidden), text);
        }
    }
}
