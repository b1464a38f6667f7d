//! What a session's hook is told of claims. Each notice has a key, and is given once.

use std::{collections::BTreeMap, time::Duration};

use parlor_api::{
    claims::Idle,
    sessions::Notice,
    text::{count, listed, quote_within, shell_word},
    time::roughly,
};
use parlor_crypto::Hash;
use parlor_sync::{
    RoomId,
    claims::{Claim, Millis},
};

use super::{board::Viewer, boot_clock, names, stakes::Stake};
use crate::{
    core::{LocalRecord, Node},
    sessions::Session,
};

/// A claim is about to lapse in the last quarter of its time, or the last this much if that is less.
const WARNING: Millis = 10 * 60_000;
/// A hook may be killed before it prints, so the end of a claim is offered to a few.
const OFFERS: u8 = 3;
const NAMED_ORPHANS: usize = 5;

struct Teller<'a> {
    viewer: Viewer<'a>,
    session: Hash,
    notices: &'a mut Vec<Notice>,
    notes: &'a mut Vec<LocalRecord>,
}

pub fn notices(node: &Node, session: &Session, rooms: &[RoomId]) -> Vec<Notice> {
    let mut state = node.lock();
    let (session, mut notices, mut notes) = (
        names::session_id(&state, &session.id),
        Vec::new(),
        Vec::new(),
    );
    let stakes = match Stake::of(&state, session) {
        Ok(stakes) => stakes,
        Err(error) => {
            let text = format!("Parlor cannot tell whether your claims still stand: {error}");
            return vec![Notice {
                key: "claims unreadable".to_owned(),
                text,
            }];
        }
    };
    for viewer in rooms
        .iter()
        .filter_map(|room| Viewer::new(node, &state, *room).ok())
    {
        let (decided, room) = (viewer.decided.clone(), viewer.room.id);
        let mut stakes: BTreeMap<_, _> = stakes
            .iter()
            .filter(|stake| stake.room == room)
            .map(|stake| (stake.name, stake))
            .collect();
        let mut teller = Teller {
            viewer,
            session,
            notices: &mut notices,
            notes: &mut notes,
        };
        let mut others: BTreeMap<Hash, Vec<&Claim>> = BTreeMap::new();
        for claim in decided.claims().filter(|claim| claim.node == node.me) {
            match claim.session().map(|holder| holder.id) {
                Some(holder) if holder == session => teller.held(claim, stakes.remove(&claim.name)),
                Some(holder) => others.entry(holder).or_default().push(claim),
                None => {}
            }
        }
        stakes.values().for_each(|stake| teller.ended(stake));
        others.values().for_each(|claims| teller.orphans(claims));
    }
    if !notes.is_empty() {
        _ = state.commit_unsynced(notes);
    }
    notices
}

impl Teller<'_> {
    fn tell(&mut self, key: String, text: String) {
        let (state, room) = (self.viewer.state, self.viewer.room);
        let text = format!("In {}, {text}", state.name(room));
        self.notices.push(Notice {
            key: format!("claim {} {key}", room.id),
            text,
        });
    }

    /// A command that names `work`. A name that could pose as anything else is left for the agent to fill in.
    fn command(&self, verb: &str, option: &str, work: &str) -> String {
        let plain = work.len() <= 200
            && work
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "#/:._-@".contains(c));
        let (parlor, room) = (self.viewer.state.dir.command(), self.viewer.room.id.short());
        format!(
            "{parlor} room {verb} {room} {option}{}",
            if plain {
                shell_word(work)
            } else {
                "REF".into()
            }
        )
    }

    fn held(&mut self, claim: &Claim, stake: Option<&Stake>) {
        let (now, estimate) = (boot_clock::now(), self.viewer.time_left(claim));
        let known = stake.filter(|stake| stake.token == claim.token.0);
        let Some(stake) = known else {
            return self.unconfirmed(claim, estimate);
        };
        let Some((lease, estimate)) = claim.lease.zip(estimate) else {
            return;
        };
        let (work, renew) = (
            quote_within(&stake.work, 200).0,
            self.command("renew", "", &stake.work),
        );
        let left = match stake.until {
            Some((until, boot)) if boot == boot_clock::id() => {
                until.saturating_sub(now).min(estimate)
            }
            Some(_) if estimate > 0 => {
                let text = format!(
                    "your claim on {work} may have lapsed while this machine was off. Before you go on with it, \
                     run `{renew}`."
                );
                return self.tell(format!("reboot {} {}", stake.token, boot_clock::id()), text);
            }
            _ => estimate,
        };
        if left == 0 {
            self.lapsed(stake, String::new());
        } else if left <= WARNING.min(lease.length / 4) {
            let text = format!(
                "your claim on {work} lapses in {}. To keep it, run `{renew}`.",
                roughly(Duration::from_millis(left))
            );
            self.tell(format!("lapsing {} {:?}", stake.token, lease.stamp), text);
        }
    }

    /// The register says that the session holds it, and no command has told it so.
    fn unconfirmed(&mut self, claim: &Claim, left: Option<Millis>) {
        if left != Some(0) {
            let view = self.viewer.view(claim);
            let text = format!(
                "this session holds {} after all, with token {}, though its last command on it was not confirmed. \
                 Run `{}` to go on with it, or `{}`.",
                view.quoted(),
                view.token,
                self.command("renew", "", &view.work),
                self.command("release", "", &view.work),
            );
            self.tell(format!("unconfirmed {}", view.token), text);
        }
    }

    fn lapsed(&mut self, stake: &Stake, since: String) {
        let text = format!(
            "your claim on {} has lapsed{since}. Stop work on it, or claim it again.",
            quote_within(&stake.work, 200).0
        );
        self.tell(format!("ended {} {:?}", stake.token, stake.until), text);
    }

    fn ended(&mut self, stake: &Stake) {
        let successor = self
            .viewer
            .decided
            .claim(stake.name)
            .map(|claim| self.viewer.view(claim).standing());
        let since = successor
            .map(|standing| format!(", and is now {standing}"))
            .unwrap_or_default();
        if stake
            .until
            .is_some_and(|(until, boot)| boot != boot_clock::id() || boot_clock::now() >= until)
        {
            self.lapsed(stake, since);
        } else {
            let work = quote_within(&stake.work, 200).0;
            let text = format!(
                "your claim on {work} was taken from this session{since}. Stop work on it."
            );
            self.tell(format!("ended {} {:?}", stake.token, stake.until), text);
        }
        self.notes.push(match stake.offered + 1 {
            OFFERS.. => stake.remove(self.session),
            offered => Stake {
                offered,
                ..stake.clone()
            }
            .put(self.viewer.state, self.session),
        });
    }

    /// `claims` are those of one other session of this node.
    fn orphans(&mut self, claims: &[&Claim]) {
        let Some(idle) = claims.first().and_then(|claim| self.viewer.idle(claim)) else {
            return;
        };
        let live: Vec<_> = claims
            .iter()
            .filter(|claim| self.viewer.time_left(claim) != Some(0))
            .collect();
        let named: Vec<_> = live
            .iter()
            .take(NAMED_ORPHANS)
            .map(|claim| self.viewer.view(claim))
            .collect();
        let Some(first) = named.first() else { return };
        let text = format!(
            "{} of this node {}, and still holds {}: {}{}. If that work is now yours, take each over, as with \
             `{} --adopt`.",
            first
                .holder
                .session
                .as_ref()
                .map_or("a session".to_owned(), |name| format!(
                    "session {}",
                    quote_within(name, 66).0
                )),
            if idle == Idle::Ended {
                "has ended"
            } else {
                "has long been silent"
            },
            count(live.len(), "claim"),
            listed(named.iter().map(|view| view.quoted())),
            if live.len() > named.len() {
                " and more"
            } else {
                ""
            },
            self.command("claim", "--work ", &first.work),
        );
        let holder = claims
            .first()
            .and_then(|claim| claim.session())
            .map(|session| session.id);
        self.tell(format!("orphans {holder:?}"), text);
    }
}
