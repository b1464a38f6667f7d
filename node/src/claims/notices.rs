//! What a session's hook is told of claims. Each notice has a key, and is given once.

use std::{collections::BTreeMap, time::Duration};

use parlor_api::{
    claims::{ClaimView, Idle},
    sessions::Notice,
    text::{count, listed, quote_within, shell_word},
    time::roughly,
};
use parlor_crypto::Hash;
use parlor_sync::{
    RoomId,
    claims::{Claim, Lease, Millis, millis},
};

use super::{board::RoomClaims, held::HeldClaim, names};
use crate::{
    core::{LocalRecord, Node},
    sessions::Session,
};

/// A claim is about to lapse in the last quarter of its time, or the last this much if that is less.
const WARNING: Millis = 10 * 60_000;
/// A hook may be killed before it prints, so this many are told of the end of a claim.
const TIMES_TO_TELL: u8 = 3;
/// How many of an idle session's claims a notice names.
const MAX_NAMED: usize = 5;
/// The most bytes of a claim's work that a notice repeats.
const MAX_QUOTED: usize = 200;

pub fn notices(node: &Node, session: &Session, rooms: &[RoomId]) -> Vec<Notice> {
    let mut state = node.lock();
    let session = names::session_id(&state, &session.id);
    let held = match HeldClaim::of_session(&state, session) {
        Ok(held) => held,
        Err(error) => {
            let key = "claims unreadable".to_owned();
            let text = format!("Parlor cannot tell whether your claims still stand: {error}");
            return vec![Notice { key, text }];
        }
    };
    let mut notices = Vec::new();
    let mut records = Vec::new();
    for room in rooms {
        let Ok(claims) = RoomClaims::new(node, &state, *room) else {
            continue;
        };
        let mut for_room = RoomNotices {
            claims: &claims,
            session,
            notices: &mut notices,
            records: &mut records,
        };
        for_room.gather(&held);
    }
    if !records.is_empty() {
        _ = state.commit_unsynced(records);
    }
    notices
}

/// Gathers one session's notices about one room.
struct RoomNotices<'a> {
    claims: &'a RoomClaims<'a>,
    session: Hash,
    notices: &'a mut Vec<Notice>,
    /// To be committed afterwards.
    records: &'a mut Vec<LocalRecord>,
}

impl RoomNotices<'_> {
    /// `held` is what the session was told that it holds, in any room.
    fn gather(&mut self, held: &[HeldClaim]) {
        let claims = self.claims;
        let in_room = held.iter().filter(|held| held.room == claims.room.id);
        let mut unmatched: BTreeMap<_, _> = in_room.map(|held| (held.name, held)).collect();
        let mut of_other_sessions: BTreeMap<Hash, Vec<&Claim>> = BTreeMap::new();
        for claim in claims.on_this_node() {
            let Some(holder) = claim.session() else {
                continue;
            };
            if holder.id != self.session {
                of_other_sessions.entry(holder.id).or_default().push(claim);
                continue;
            }
            match unmatched.remove(&claim.name) {
                Some(held) if held.token == claim.token.0 => self.about_expiry(claim, held),
                _ => self.about_unconfirmed(claim),
            }
        }
        for held in unmatched.values() {
            self.about_ended(held);
        }
        for (holder, claims) in of_other_sessions {
            self.about_other_session(holder, &claims);
        }
    }

    fn add(&mut self, key: String, text: String) {
        let room = self.claims.room;
        self.notices.push(Notice {
            key: format!("claim {} {key}", room.id),
            text: format!("In {}, {text}", self.claims.state.name(room)),
        });
    }

    /// A command that names `work`. A name that could pose as anything else is left for the agent
    /// to fill in.
    fn command(&self, verb: &str, option: &str, work: &str) -> String {
        let is_harmless = |c: char| c.is_ascii_alphanumeric() || "#/:._-@".contains(c);
        let is_plain = work.len() <= MAX_QUOTED && work.chars().all(is_harmless);
        let work = if is_plain {
            shell_word(work)
        } else {
            "REF".into()
        };
        let parlor = self.claims.state.dir.command();
        let room = self.claims.room.id.short();
        format!("{parlor} room {verb} {room} {option}{work}")
    }

    fn about_expiry(&mut self, claim: &Claim, held: &HeldClaim) {
        let (Some(lease), Some(by_voters)) = (claim.lease, self.claims.time_left(claim)) else {
            return;
        };
        let clock = &self.claims.state.clock;
        let left = match held.until {
            Some((until, boot)) if boot == clock.boot() => {
                until.saturating_sub(millis(clock.uptime())).min(by_voters)
            }
            Some(_) if by_voters > 0 => return self.about_reboot(held),
            _ => by_voters,
        };
        if left == 0 {
            self.about_lapsed(held, "");
        } else if left <= WARNING.min(lease.length / 4) {
            self.about_to_lapse(held, lease, Duration::from_millis(left));
        }
    }

    fn about_reboot(&mut self, held: &HeldClaim) {
        let text = format!(
            "your claim on {} may have lapsed while this machine was off. Before you go on with \
             it, run `{}`.",
            quoted(held),
            self.command("renew", "", &held.work)
        );
        let boot = self.claims.state.clock.boot();
        self.add(format!("reboot {} {boot}", held.token), text);
    }

    fn about_to_lapse(&mut self, held: &HeldClaim, lease: Lease, left: Duration) {
        let text = format!(
            "your claim on {} lapses in {}. To keep it, run `{}`.",
            quoted(held),
            roughly(left),
            self.command("renew", "", &held.work)
        );
        self.add(format!("lapsing {} {:?}", held.token, lease.stamp), text);
    }

    /// The register says that the session holds it, and no call has told it so.
    fn about_unconfirmed(&mut self, claim: &Claim) {
        if !self.claims.is_live(claim) {
            return;
        }
        let view = self.claims.view(claim);
        let text = format!(
            "this session holds {} after all, with token {}, though its last command on it was \
             not confirmed. Run `{}` to go on with it, or `{}`.",
            view.quoted(),
            view.token,
            self.command("renew", "", &view.work),
            self.command("release", "", &view.work),
        );
        self.add(format!("unconfirmed {}", view.token), text);
    }

    /// `since` is a clause on who has it now, or empty.
    fn about_lapsed(&mut self, held: &HeldClaim, since: &str) {
        let work = quoted(held);
        let text =
            format!("your claim on {work} has lapsed{since}. Stop work on it, or claim it again.");
        self.add(end_key(held), text);
    }

    /// The session was told that it holds it, and the register says otherwise.
    fn about_ended(&mut self, held: &HeldClaim) {
        let since = match self.claims.decided.claim(held.name) {
            Some(successor) => format!(", and is now {}", self.claims.view(successor).standing()),
            None => String::new(),
        };
        let clock = &self.claims.state.clock;
        let has_lapsed = held
            .until
            .is_some_and(|(until, boot)| boot != clock.boot() || millis(clock.uptime()) >= until);
        if has_lapsed {
            self.about_lapsed(held, &since);
        } else {
            let work = quoted(held);
            let text = format!(
                "your claim on {work} was taken from this session{since}. Stop work on it."
            );
            self.add(end_key(held), text);
        }
        self.count_telling(held);
    }

    fn count_telling(&mut self, held: &HeldClaim) {
        let times_told = held.times_told + 1;
        let record = if times_told >= TIMES_TO_TELL {
            held.remove(self.session)
        } else {
            let told = HeldClaim {
                times_told,
                ..held.clone()
            };
            told.put(self.claims.state, self.session)
        };
        self.records.push(record);
    }

    /// Offers the claims of another session of this node, if that is idle.
    fn about_other_session(&mut self, holder: Hash, its_claims: &[&Claim]) {
        let claims = self.claims;
        let Some(idle) = its_claims.first().and_then(|claim| claims.idle(claim)) else {
            return;
        };
        let live: Vec<_> = its_claims
            .iter()
            .filter(|claim| claims.is_live(claim))
            .collect();
        let named: Vec<_> = live
            .iter()
            .take(MAX_NAMED)
            .map(|claim| claims.view(claim))
            .collect();
        let Some(first) = named.first() else { return };
        let session = match &first.holder.session {
            Some(name) => format!("session {}", quote_within(name, 66).0),
            None => "a session".to_owned(),
        };
        let state = if idle == Idle::Ended {
            "has ended"
        } else {
            "has long been silent"
        };
        let more = if live.len() > named.len() {
            " and more"
        } else {
            ""
        };
        let text = format!(
            "{session} of this node {state}, and still holds {}: {}{more}. If that work is now \
             yours, take each over, as with `{} --adopt`.",
            count(live.len(), "claim"),
            listed(named.iter().map(ClaimView::quoted)),
            self.command("claim", "--work ", &first.work),
        );
        // Sessions have stored this key, so its form stays.
        self.add(format!("orphans Some({holder:?})"), text);
    }
}

fn quoted(held: &HeldClaim) -> String {
    quote_within(&held.work, MAX_QUOTED).0
}

/// The same whether the claim has lapsed or was taken, so that its end is told once.
fn end_key(held: &HeldClaim) -> String {
    format!("ended {} {:?}", held.token, held.until)
}
