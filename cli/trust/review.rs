//! `parlor trust review`.

use parlor_api::{
    Client, Code, Error, Result,
    rooms::RoomName,
    text::listed,
    trust::{Add, Trusted},
    workflows::trusting::{NeighbourTrust, trust_neighbour, undecided_members},
};
use parlor_crypto::Fingerprint;
use parlor_sync::Role;

use super::wording;
use crate::{app::App, input, remedies};

/// Asks about each member that the operator has yet to decide about, and returns those that are now
/// trusted. With `yes` it asks nothing, and trusts only nodes of this same machine: a stranger is
/// never a default.
pub fn review(app: &App, client: &mut Client, yes: bool) -> Result<Vec<Trusted>> {
    let mut trusted = Vec::new();
    for (fingerprint, roles) in undecided_members(client)? {
        let decision = if yes {
            trust_if_neighbour(app, client, fingerprint)?
        } else {
            ask(app, client, fingerprint, &roles)?
        };
        match decision {
            Some(added) => {
                app.out.hint(wording::added(&added));
                trusted.push(added);
            }
            None => app.out.hint(format!("Not trusted: {fingerprint}")),
        }
    }
    Ok(trusted)
}

fn trust_if_neighbour(
    app: &App,
    client: &mut Client,
    fingerprint: Fingerprint,
) -> Result<Option<Trusted>> {
    let Some(dir) = client.dir.home.node_with(fingerprint) else {
        return Ok(None);
    };
    match trust_neighbour(client, &dir.name, &dir) {
        Ok(NeighbourTrust::Added(added)) => Ok(Some(added)),
        Ok(NeighbourTrust::AlreadyThere | NeighbourTrust::Removed) => Ok(None),
        Err(error) => report_bad_alias(app, error).map(|()| None),
    }
}

/// Asks until the answer is an alias that can be used, or nothing.
fn ask(
    app: &App,
    client: &mut Client,
    fingerprint: Fingerprint,
    roles: &[(Role, RoomName)],
) -> Result<Option<Trusted>> {
    let question = question(client, fingerprint, roles);
    loop {
        let alias = input::ask(&question)?;
        if alias.is_empty() {
            return Ok(None);
        }
        // Someone who answers "no" has not chosen an alias.
        if ["n", "no", "y", "yes"].contains(&alias.to_lowercase().as_str()) {
            app.out
                .hint("Type a name for it, or just press Enter to skip it.");
            continue;
        }
        match client.call(&Add { alias, fingerprint }) {
            Ok(added) => return Ok(Some(added)),
            Err(error) => report_bad_alias(app, error)?,
        }
    }
}

fn question(client: &Client, fingerprint: Fingerprint, roles: &[(Role, RoomName)]) -> String {
    let roles = listed(roles.iter().map(|(role, room)| format!("{role} of {room}")));
    let whose = match client.dir.home.node_with(fingerprint) {
        Some(dir) => format!("It is node `{}` of this machine.", dir.name),
        None => "Compare it with what `parlor node id` prints for its owner.".to_owned(),
    };
    format!(
        "\n{fingerprint}\nis {roles}. {whose}\n\
         Trust lets it read all that node `{}` writes and wrote there.\n\
         Alias to trust it under, or nothing to skip:",
        client.dir.name
    )
}

/// Any other error ends the review.
fn report_bad_alias(app: &App, error: Error) -> Result<()> {
    if !matches!(error.code, Code::Usage | Code::Exists) {
        return Err(error);
    }
    app.out.hint(remedies::describe(&error));
    Ok(())
}
