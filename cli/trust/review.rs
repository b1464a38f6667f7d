//! `parlor trust review`.

use std::collections::BTreeMap;

use parlor_api::{
    Client, Code, Result, rooms,
    text::listed,
    trust::{Add, Import, List, Trusted},
};
use parlor_sync::Role;

use super::{neighbour, opened};
use crate::{app::App, input};

/// Asks about each member that `client`'s node does not trust, and returns those that it now does.
/// With `yes` it asks nothing, and trusts only nodes of this same machine: a stranger is never a default.
/// It leaves out those whose trust was removed.
pub fn review(app: &App, client: &mut Client, yes: bool) -> Result<Vec<Trusted>> {
    let mut strangers = BTreeMap::<_, Vec<String>>::new();
    for room in client
        .call(&rooms::List { all: false })?
        .rooms
        .iter()
        .filter(|room| room.role > Some(Role::Relay))
    {
        let members = client
            .call(&rooms::Roster {
                room: room.name.room.to_string(),
            })?
            .members;
        for member in members
            .iter()
            .filter(|member| !member.trusted && member.role > Role::Relay)
        {
            strangers
                .entry(member.who.fingerprint)
                .or_default()
                .push(format!("{} of {}", member.role, room.name));
        }
    }
    for removed in client.call(&List)?.removed {
        strangers.remove(&removed.fingerprint);
    }
    let mut trusted = Vec::new();
    for (fingerprint, seats) in strangers {
        let neighbour = neighbour(&client.dir.home, fingerprint);
        let what = neighbour.as_ref().map_or(
            "Compare it with what `parlor node id` prints for its owner.".to_owned(),
            |dir| format!("It is node `{}` of this machine.", dir.name),
        );
        let question = format!(
            "\n{fingerprint}\nis {}. {what}\nTrust lets it read all that node `{}` writes and wrote there.\nAlias to trust it under, or nothing to skip:",
            listed(seats),
            client.dir.name
        );
        let mut proposed = neighbour.filter(|_| yes).map(|dir| dir.name);
        loop {
            let alias = if yes {
                proposed.take().unwrap_or_default()
            } else {
                input::ask(&question)?
            };
            if alias.is_empty() {
                app.out.hint(format!("Not trusted: {fingerprint}"));
                break;
            }
            // Someone who answers "no" has not chosen an alias.
            if ["n", "no", "y", "yes"].contains(&alias.to_lowercase().as_str()) {
                app.out
                    .hint("Type a name for it, or just press Enter to skip it.");
                continue;
            }
            match add(client, Add { alias, fingerprint }, !yes) {
                Err(error) if matches!(error.code, Code::Usage | Code::Exists) => {
                    app.out.hint(error.message)
                }
                added => {
                    // If nothing was added, the next round says so.
                    if let Some(added) = added? {
                        app.out.hint(opened(&added));
                        trusted.push(added);
                        break;
                    }
                }
            }
        }
    }
    Ok(trusted)
}

/// Only the operator's own answer may undo a removal that was made for the whole machine.
fn add(client: &mut Client, entry: Add, was_asked: bool) -> Result<Option<Trusted>> {
    if was_asked {
        return client.call(&entry).map(Some);
    }
    Ok(client
        .call(&Import {
            entries: vec![entry],
        })?
        .trusted
        .pop())
}
