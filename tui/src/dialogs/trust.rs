//! Comparing a fingerprint, and giving or ending trust.

use parlor_api::{Code, Explain, Result, fail, trust, trust::Add};
use parlor_crypto::{Fingerprint, Scope};

use super::{Form, Page, form::Field};
use crate::{
    jobs::{Job, Outcome},
    state::UiState,
    styling::{ACCENT, BOLD, PLAIN, Row, chop, prose, row},
};

/// In groups that can be read aloud.
pub fn grouped(fingerprint: Fingerprint) -> String {
    let characters: Vec<char> = fingerprint.to_string().chars().collect();
    characters
        .chunks(7)
        .map(String::from_iter)
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn add(ui: &UiState, fingerprint: Fingerprint) -> Form {
    let neighbour = ui.node.home.node_with(fingerprint).map(|dir| dir.name);
    let mut fields = [
        Field::required("Alias", "your own name for it"),
        Field::required("Compare", "paste the owner's, or type: same"),
    ];
    let source = match neighbour {
        Some(name) => {
            let [alias, compared] = fields;
            fields = [alias.holding(&name), compared.holding("same")];
            format!("That is node `{name}` of this machine.")
        }
        None => "Its owner prints it with `parlor node id`. Get it from them some other way than this room."
            .into(),
    };
    let form = Form::new("Trust a member", fields, move |[alias, compared]| {
        compare(fingerprint, &compared)?;
        Ok(Job::say(Add { alias, fingerprint }, |added| {
            match added.trusts_me {
                true => format!("Trusted {}. You can read each other now.", added.alias),
                false => format!(
                    "Trusted {}. You can read each other once it trusts you too.",
                    added.alias
                ),
            }
        }))
    });
    form.showing(row(grouped(fingerprint), BOLD))
        .saying(source)
        .saying(
            "Trust opens to it all that you write and have written, in every room that you share.",
        )
}

fn compare(fingerprint: Fingerprint, answer: &str) -> Result<()> {
    if answer.eq_ignore_ascii_case("same") {
        return Ok(());
    }
    let pasted = answer
        .split_whitespace()
        .collect::<String>()
        .parse::<Fingerprint>();
    if pasted.explain(
        Code::Usage,
        "Paste the whole fingerprint, or compare it by eye and type `same`",
    )? != fingerprint
    {
        fail!(
            Refused,
            "They differ: this member is not the node whose fingerprint you pasted."
        );
    }
    Ok(())
}

pub fn remove(alias: String) -> Form {
    let question = format!(
        "Have every node of this machine stop reading {alias}, and keep from it all that they write from now on?"
    );
    let form = Form::new("End trust", [], move |[]| {
        let alias = alias.clone();
        Ok(Job::new(move |client| {
            trust::remove(client, &alias, Scope::Machine)?;
            Ok(Outcome::Said(format!("No longer trusting {alias}.")))
        }))
    });
    form.saying(question)
}

pub fn own(ui: &UiState) -> Page {
    let fingerprint = ui.fingerprint;
    Page::new(
        "Your fingerprint",
        Some(fingerprint.to_string()),
        move |width| {
            let about = format!(
                "\nGive it to whoever should trust you, some other way than through the room. To read aloud:\n\n{}",
                grouped(fingerprint)
            );
            [
                vec![Row::default()],
                chop(row(fingerprint.to_string(), ACCENT), width),
                prose(&about, PLAIN, width),
            ]
            .concat()
        },
    )
}
