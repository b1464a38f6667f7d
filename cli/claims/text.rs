//! Claims and voters, as a person reads them.

use parlor_api::{
    claims::{ClaimState, ClaimView, Claimed, Claims, Voting},
    text::printable,
};

use crate::table::{table, yes_no};

pub fn claimed(claimed: &Claimed) -> String {
    let verb = if claimed.already {
        "Already holding"
    } else {
        "Claimed"
    };
    held(verb, &claimed.claim)
}

pub fn held(verb: &str, claim: &ClaimView) -> String {
    let paths = match &claim.paths[..] {
        [] => String::new(),
        [only] if *only == claim.work => String::new(),
        paths => format!(" Paths: {}.", printable(&paths.join(", "))),
    };
    format!(
        "{verb} {} {}, token {}.{paths}",
        claim.quoted(),
        claim.until(),
        claim.token
    )
}

pub fn board(board: &Claims) -> String {
    if !board.claims.is_empty() {
        let headings = ["WORK", "STATE", "HOLDER", "TOKEN", "EXPIRES", "PATHS"];
        table(headings, board.claims.iter().map(row))
    } else if board.confirmed {
        "No claims.".to_owned()
    } else {
        Claims::NONE_KNOWN.to_owned()
    }
}

fn row(claim: &ClaimView) -> [String; 6] {
    let mut state = match claim.state {
        ClaimState::Held => "held".to_owned(),
        ClaimState::Reserved => "reserved".to_owned(),
    };
    if let Some(idle) = claim.idle {
        state = format!("{state}, {}", idle.describe());
    }
    let expires = claim.expires.map(|time| time.relative());
    [
        claim.work.clone(),
        state,
        claim.holder.to_string(),
        claim.token.to_string(),
        expires.unwrap_or_else(|| "never".to_owned()),
        claim.paths.join(", "),
    ]
}

pub fn voters(voting: &Voting) -> String {
    let voters = voting.voters.iter();
    let rows = voters.map(|voter| [voter.who.name(), yes_no(voter.online)]);
    let table = table(["VOTER", "CONNECTED"], rows);
    format!("{table}\n\n{}", voting.summary.join("\n"))
}
