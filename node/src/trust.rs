//! The keyring's calls, and what to tell a user when trust is missing.

use std::sync::Arc;

use parlor_crypto::{Fingerprint, KeyringError, PublicKey};
use parlor_sync::Role;

use crate::{
    Code, Error, Result,
    api::{
        Who,
        trust::{Add, Gap, Import, Keyring, List, Remove, Rename, Trusted},
    },
    daemon::{Context, Routes},
    fail,
    node::Node,
    state::{Room, State},
    text,
};

pub fn start(_: &Arc<Node>, routes: &mut Routes) {
    routes.add(add);
    routes.add(import);
    routes.add(remove);
    routes.add(rename);
    routes.add(list);
}

fn add(cx: &Context, Add { alias, fingerprint }: Add) -> Result<Trusted> {
    let mut state = cx.node.lock();
    if fingerprint == state.me.fingerprint() {
        fail!(
            Usage,
            "that is this node's own fingerprint. Give the one that `parlor node id` prints on the other node."
        );
    }
    change(&mut state, |keyring| keyring.add(&alias, fingerprint))?;
    Ok(describe(&state, alias, fingerprint))
}

fn import(cx: &Context, Import { entries }: Import) -> Result<Keyring> {
    let mut state = cx.node.lock();
    let (mut keyring, me) = (state.keyring.clone(), state.me.fingerprint());
    let mut added = Vec::new();
    for (index, Add { alias, fingerprint }) in entries.into_iter().enumerate() {
        if fingerprint != me && keyring.get(&fingerprint).is_none() {
            let which = serde_json::json!({ "index": index });
            keyring.add(&alias, fingerprint).map_err(|cause| refusal(&state, &cause).with_data(&which))?;
            added.push((alias, fingerprint));
        }
    }
    state.set_keyring(keyring)?;
    state.tend();
    Ok(Keyring {
        trusted: added.into_iter().map(|(alias, fingerprint)| describe(&state, alias, fingerprint)).collect(),
    })
}

fn remove(cx: &Context, Remove { alias }: Remove) -> Result<Trusted> {
    let mut state = cx.node.lock();
    let (alias, fingerprint) = change(&mut state, |keyring| {
        let found = keyring.find(&alias).or(alias.parse().ok());
        found
            .and_then(|found| Some((keyring.remove(&found)?.alias, found)))
            .ok_or(KeyringError::Unknown(alias))
    })?;
    Ok(describe(&state, alias, fingerprint))
}

fn rename(cx: &Context, Rename { old, new }: Rename) -> Result<Trusted> {
    let mut state = cx.node.lock();
    let fingerprint = change(&mut state, |keyring| keyring.rename(&old, &new))?;
    Ok(describe(&state, new, fingerprint))
}

fn list(cx: &Context, _: List) -> Result<Keyring> {
    let state = cx.node.lock();
    let all = state
        .keyring
        .iter()
        .map(|(fingerprint, trusted)| describe(&state, trusted.alias.clone(), *fingerprint));
    let mut trusted: Vec<Trusted> = all.collect();
    trusted.sort_by(|a, b| a.alias.cmp(&b.alias));
    Ok(Keyring { trusted })
}

fn change<T>(
    state: &mut State,
    edit: impl FnOnce(&mut parlor_crypto::Keyring) -> Result<T, KeyringError>,
) -> Result<T> {
    let mut keyring = state.keyring.clone();
    let result = edit(&mut keyring).map_err(|cause| refusal(state, &cause))?;
    state.set_keyring(keyring)?;
    state.tend();
    Ok(result)
}

fn refusal(state: &State, cause: &KeyringError) -> Error {
    let (code, next) = match cause {
        KeyringError::Unknown(_) => (
            Code::NotFound,
            format!(
                " Trusted: {}.",
                text::listed(state.keyring.iter().map(|(_, found)| found.alias.clone()))
            ),
        ),
        KeyringError::AliasTaken(..) => {
            (Code::Exists, " Choose another alias, or remove that one first.".to_owned())
        }
        KeyringError::AlreadyTrusted(old) => {
            (Code::Exists, format!(" To change the name: `{} trust rename {old} NEW`.", state.dir.command()))
        }
        _ => (Code::Usage, String::new()),
    };
    code.error(format_args!("{cause}.{next}"))
}

fn describe(state: &State, alias: String, fingerprint: Fingerprint) -> Trusted {
    let shared = state
        .rooms()
        .filter(|room| room.role().is_some())
        .filter_map(|room| Some((room, room.member(fingerprint)?)));
    let shared: Vec<_> = shared.filter(|(room, member)| room.role_of(member) > Some(Role::Relay)).collect();
    let trusts_me = shared.iter().any(|(room, member)| room.trusts(*member, state.me));
    Trusted {
        alias,
        fingerprint,
        rooms: shared.iter().map(|(room, _)| state.name(room)).collect(),
        trusts_me,
    }
}

impl State {
    /// A node under this node's own name for it.
    pub fn who(&self, key: PublicKey) -> Who {
        self.who_is(key.fingerprint(), None)
    }

    pub fn who_is(&self, fingerprint: Fingerprint, session: Option<String>) -> Who {
        let own = (fingerprint == self.me.fingerprint()).then(|| Who::SELF.to_owned());
        Who {
            fingerprint,
            alias: own.or_else(|| Some(self.keyring.get(&fingerprint)?.alias.clone())),
            session,
        }
    }

    /// The members that cannot read this node or be read by it, and the authors of what is unreadable.
    pub fn gaps(&self, room: &Room) -> Vec<Gap> {
        let former = room.waiting.keys().filter(|author| room.role_of(author).is_none());
        room.members().keys().chain(former).filter_map(|member| self.gap(room, *member)).collect()
    }

    pub fn gap(&self, room: &Room, member: PublicKey) -> Option<Gap> {
        if member == self.me || [member, self.me].iter().any(|key| room.role_of(key) == Some(Role::Relay)) {
            return None;
        }
        let who = self.who(member);
        let (trusted, trusts_me) = (who.alias.is_some(), room.trusts(member, self.me));
        let messages = room.waiting.get(&member).map_or(0, |waiting| waiting.messages);
        if trusted && trusts_me && messages == 0 {
            return None;
        }
        let mut advice = Vec::new();
        if messages > 0 {
            advice.push(format!("{} from {who} cannot be read.", text::count(messages, "message")));
        }
        if room.role_of(&member).is_none() && !trusts_me {
            advice.push("It left the room without trusting this node.".to_owned());
        } else if trusted && trusts_me {
            advice.push("Either the text or its key is still on its way, or a retention erased it before it got here.".to_owned());
        } else {
            let (parlor, theirs, mine) = (self.dir.command(), who.fingerprint, self.me.fingerprint());
            advice.extend((!trusted).then(|| {
                format!("This node does not trust {who}: check the fingerprint with its owner, then run `{parlor} trust add ALIAS {theirs}`.")
            }));
            advice.extend((!trusts_me).then(|| {
                format!("{who} does not trust this node: its operator runs `parlor trust add ALIAS {mine}`.")
            }));
        }
        Some(Gap { who, trusted, trusts_me, messages, advice: advice.join(" ") })
    }
}
