//! What different spellings of one name have in common.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use unicase::UniCase;
use unicode_general_category::{GeneralCategory, get_general_category};
use unicode_normalization::UnicodeNormalization;

/// Without differences of case or Unicode form, and without characters that do not show.
pub fn fold(text: &str) -> String {
    let visible = text
        .chars()
        .filter(|c| get_general_category(*c) != GeneralCategory::Format);
    let decomposed: String = visible.nfd().collect();
    UniCase::new(decomposed).to_folded_case().nfc().collect()
}

/// A work reference in the one form that all its spellings share.
#[derive(Debug, PartialEq)]
pub struct Work {
    pub plain: String,
    /// The references that say less and might mean it, as `api#12` and `#12` might mean `acme/api#12`.
    pub vaguer: Vec<String>,
}

/// The ways to name an issue, a pull request or a merge request, once folded.
const ISSUE_FORMS: [&str; 2] = [
    // https://github.com/acme/api/pull/12/files, and the like on GitLab, Forgejo and Bitbucket.
    r"(?x) ^ (?: https?://[^/\s]+ | [\w-]+(?:\.[\w-]+)+ ) /
        (?<project> [\w.-]+ (?: /[\w.-]+ )+? ) (?: /- )?
        / (?<kind> issues | pulls? | pull-requests | merge_requests ) / 0* (?<number> \d+ ) (?: [/?\#]\S* )? $",
    // gh:acme/api#12, acme/api#12, api#12, #12, and GitLab's acme/api!12.
    r"(?x) ^ (?: (?: gh | github | gl | gitlab ) : \x20? | (?: https?:// )? (?: github | gitlab ) \.com/ )?
        (?<project> [\w.-]+ (?: /[\w.-]+ )* )? (?<kind> [\#!] ) 0* (?<number> \d+ ) $",
];
/// The address of a ticket in Jira or Linear, whose short form is its key.
const TICKET_FORM: &str = r"(?x) ^ https?:// \S+? / (?: browse | issue ) / (?<key> [a-z][a-z0-9_]* - \d+ ) (?: [/?\#]\S* )? $";

static ISSUES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    ISSUE_FORMS
        .iter()
        .filter_map(|form| Regex::new(form).ok())
        .collect()
});
static TICKET: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(TICKET_FORM).ok());

impl Work {
    pub fn of(typed: &str) -> Self {
        let folded = fold(typed).split_whitespace().join(" ");
        // The patterns are built on first use, and most references need none.
        if !folded.contains(['/', '#', '!']) {
            return Self {
                plain: folded,
                vaguer: Vec::new(),
            };
        }
        Self::issue(&folded)
            .or_else(|| Self::ticket(&folded))
            .unwrap_or(Self {
                plain: folded,
                vaguer: Vec::new(),
            })
    }

    /// The host is left out, since the short forms have none.
    fn issue(folded: &str) -> Option<Self> {
        let found = ISSUES.iter().find_map(|form| form.captures(folded))?;
        let sign = if ["!", "merge_requests"].contains(&&found["kind"]) {
            '!'
        } else {
            '#'
        };
        let project = found.name("project").map_or("", |project| project.as_str());
        let repository = project.rsplit('/').next().unwrap_or_default();
        let projects = [project, repository, ""].into_iter().dedup();
        let mut forms = projects.map(|project| format!("{project}{sign}{}", &found["number"]));
        Some(Self {
            plain: forms.next()?,
            vaguer: forms.collect(),
        })
    }

    fn ticket(folded: &str) -> Option<Self> {
        let found = TICKET.as_ref()?.captures(folded)?;
        Some(Self {
            plain: found["key"].to_owned(),
            vaguer: Vec::new(),
        })
    }

    /// How others are likeliest to have typed it.
    pub fn usual_spellings(&self) -> Vec<String> {
        let plain = &self.plain;
        let mut spellings = vec![plain.clone(), plain.to_uppercase()];
        if let Some((project, number)) = plain.split_once('#')
            && !self.vaguer.is_empty()
        {
            spellings.push(format!("gh:{plain}"));
            spellings.push(format!("https://github.com/{project}/issues/{number}"));
            spellings.push(format!("https://github.com/{project}/pull/{number}"));
        }
        spellings
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn spellings_of_one_piece_of_work_have_one_plain_form() {
        let issue = [
            "gh:Acme/API#12",
            "github: acme/api#012",
            "github.com/acme/api#12",
            "github.com/acme/api/issues/12/",
            "https://www.github.com/acme/api/issues/12#issuecomment-5",
            "HTTP://git.example.org:8080/acme/api/pull/12/files?w=1",
            "https://gitlab.com/acme/api/-/issues/12",
        ];
        let cases: [(&str, &[&str]); 5] = [
            ("acme/api#12", &issue),
            (
                "acme/web/api!3",
                &[
                    "gl:acme/web/api!3",
                    "https://gitlab.com/acme/web/api/-/merge_requests/3",
                ],
            ),
            (
                "eng-7",
                &[
                    "ENG-7",
                    "https://acme.atlassian.net/browse/ENG-7",
                    "https://linear.app/a/issue/ENG-7/x",
                ],
            ),
            (
                "caf\u{e9} strasse",
                &["Cafe\u{301}  Stra\u{df}e", "CAF\u{c9}\u{200b} STRASSE"],
            ),
            ("docs/api/issues/12", &["docs/api/issues/12"]),
        ];
        for (plain, spellings) in cases {
            for spelling in spellings {
                assert_eq!(Work::of(spelling).plain, plain, "{spelling}");
            }
        }
    }

    #[test]
    fn an_issue_knows_the_references_that_say_less() {
        assert_eq!(Work::of("gh:acme/api#12").vaguer, ["api#12", "#12"]);
        assert_eq!(Work::of("api#12").vaguer, ["#12"]);
        assert!(Work::of("#12").vaguer.is_empty());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn folding_ignores_unicode_form_and_keeps_the_folders(text in r"[\PC/]{0,40}") {
            let folded = fold(&text);
            prop_assert_eq!(&fold(&text.nfd().collect::<String>()), &folded);
            prop_assert_eq!(&fold(&text.nfc().collect::<String>()), &folded);
            prop_assert_eq!(folded.matches('/').count(), text.matches('/').count());
        }

        #[test]
        fn an_issues_address_is_its_short_form(project in "[a-zA-Z][a-z_-]{0,8}/[a-zA-Z][a-z.-]{0,8}", number: u32) {
            let address = format!("https://github.com/{project}/issues/{number}");
            prop_assert_eq!(Work::of(&address), Work::of(&format!("gh:{project}#{number}")));
        }
    }
}
