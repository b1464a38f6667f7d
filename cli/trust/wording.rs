//! What the `trust` commands print for a person.

use std::collections::BTreeMap;

use parlor_api::{
    NodeDir, Result,
    rooms::RoomName,
    text::{listed, printable},
    trust::{Keyring, Removal, Removed, Trusted},
};

use crate::table::{table, yes_no};

pub fn aliases<'a>(nodes: impl IntoIterator<Item = &'a Trusted>) -> String {
    listed(nodes.into_iter().map(|node| node.alias.clone()))
}

pub fn keyring(dir: &NodeDir, keyring: &Keyring) -> String {
    let parlor = dir.command();
    let mut text = if keyring.trusted.is_empty() {
        format!("This node trusts nobody yet. Run `{parlor} trust add ALIAS FINGERPRINT`.")
    } else {
        table(
            ["ALIAS", "TRUSTS ME", "SHARED ROOMS", "FINGERPRINT"],
            keyring.trusted.iter().map(row),
        )
    };
    let on_hold: Vec<&Trusted> = keyring.trusted.iter().filter(|node| node.on_hold).collect();
    if !on_hold.is_empty() {
        text += &format!(
            "\nOn hold since the restore: {}. Remove any that you no longer trust, then run \
             `{parlor} trust confirm`.",
            aliases(on_hold)
        );
    }
    if !keyring.removed.is_empty() {
        let names = listed(keyring.removed.iter().map(name_of));
        text += &format!("\nRemoved: {names}.");
    }
    text
}

fn row(node: &Trusted) -> [String; 4] {
    [
        node.alias.clone(),
        yes_no(node.trusts_me),
        node.rooms.len().to_string(),
        node.fingerprint.to_string(),
    ]
}

fn name_of(removed: &Removed) -> String {
    match &removed.alias {
        Some(alias) => printable(alias),
        None => removed.fingerprint.short(),
    }
}

/// Says what the trust has opened.
pub fn added(node: &Trusted) -> String {
    format!(
        "Trusted {}. This opens to it all that this node writes and has written, in every room \
         that you share (now: {}).",
        node.alias,
        RoomName::list(&node.rooms)
    )
}

/// A further line, if the trust is not yet returned.
pub fn still_needed(dir: &NodeDir, node: &Trusted) -> Result<String> {
    if node.trusts_me {
        return Ok(String::new());
    }
    let alias = &node.alias;
    let own = dir.vault()?.public.fingerprint();
    Ok(format!(
        "\nTo read each other, {alias} must also have run: parlor trust add ALIAS {own}"
    ))
}

pub fn imported(dir: &NodeDir, imported: &Keyring) -> String {
    let mut text = format!(
        "Newly trusted: {}. This opens to them all that this node writes and has written in the \
         rooms that you share.{}",
        aliases(&imported.trusted),
        left_out(dir, &imported.removed)
    );
    if imported.trusted.iter().any(|node| node.on_hold) {
        let parlor = dir.command();
        text += &format!(
            "\nThis node was restored, so that is on hold until you run `{parlor} trust confirm`."
        );
    }
    text
}

pub fn confirmed(dir: &NodeDir, confirmed: &Keyring) -> String {
    format!(
        "No longer on hold: {}.{}",
        aliases(&confirmed.trusted),
        left_out(dir, &confirmed.removed)
    )
}

/// A further line for each node that stays untrusted because its trust was removed.
fn left_out(dir: &NodeDir, removed: &[Removed]) -> String {
    let line = |node: &Removed| {
        format!(
            "\nNot trusted, since its trust was removed: {}. To trust it after all, run \
             `{} trust add ALIAS {}`.",
            name_of(node),
            dir.command(),
            node.fingerprint
        )
    };
    removed.iter().map(line).collect()
}

/// Says what a removal has closed, and what it has not.
pub fn removed(Removal { distrusted, nodes }: &Removal) -> String {
    let alias = &distrusted.former.alias;
    let mut text = format!(
        "{alias} can read nothing that these nodes write from now on: {}. What it could read stays \
         readable.",
        listed(nodes.iter().map(|one| one.node.clone()))
    );
    // Each once, under the name that the first node has for it.
    let mut still_trusted = BTreeMap::new();
    for who in nodes.iter().flat_map(|one| &one.result.still_trusted) {
        still_trusted.entry(who.fingerprint).or_insert(who.name());
    }
    if !still_trusted.is_empty() {
        let names = listed(still_trusted.into_values());
        text += &format!("\nStill trusted, on the same machine as {alias}: {names}.");
    }
    text
}
