//! The thread that drives the registers. Whatever arrives while it waits for the disk shares the next sync.

use std::{sync::Arc, time::Duration};

use parlor_api::{Code, Explain, Result};
use parlor_crypto::{Hash, PublicKey};
use parlor_sync::{
    Agreement, Role, RoomId,
    claims::{BadMessage, Member, Message, Roster, StoreId, Voter},
};
use tokio::sync::OwnedSemaphorePermit;

use super::{
    ClaimsState, boot_clock,
    links::{Frame, Link},
    registers::Registers,
    store::VoteStore,
};
use crate::core::{Node, Room, State, Table};

/// By room: the founder's first store has been made, so one that is missing now was lost.
const FOUNDED: Table<()> = Table::new("first votes");
const EVENTS_PER_SYNC: usize = 256;

pub enum Event {
    Wake,
    Link(PublicKey, Option<Link>),
    /// The peer speaks another protocol.
    Foreign(PublicKey, String),
    /// The permit bounds what one peer can have waiting here.
    Frame(PublicKey, Frame, OwnedSemaphorePermit),
}

pub fn start(node: &Arc<Node>) {
    let Some(inbox) = node.feature::<ClaimsState>().inbox.lock().take() else {
        return;
    };
    let drive = move |node: &Node| {
        let mut next = Some(0);
        while !node.background.is_stopping() {
            let wait = next.map_or(u64::MAX, |at: u64| at.saturating_sub(boot_clock::now()));
            let first = inbox.recv_timeout(Duration::from_millis(wait)).ok();
            let mut registers = node.feature::<ClaimsState>().registers.lock();
            let events = first
                .into_iter()
                .chain(inbox.try_iter())
                .take(EVENTS_PER_SYNC);
            events.for_each(|event| take(&mut registers, event));
            let news;
            (next, news) = registers.flush();
            if news {
                node.feature::<ClaimsState>().news.notify_one();
            }
        }
    };
    let (driving, waking) = (node.clone(), node.clone());
    let work = move || {
        if std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| drive(&driving))).is_err() {
            // The votes on disk are whole, so the node can start again from them.
            driving.report_fault();
        }
    };
    node.background.spawn_thread(work, move || {
        waking.feature::<ClaimsState>().tell(Event::Wake)
    });
}

fn take(registers: &mut Registers, event: Event) {
    match event {
        Event::Wake => {}
        Event::Link(peer, link) => registers.set_link(peer, link),
        Event::Foreign(peer, clause) => registers.set_foreign(peer, clause),
        Event::Frame(peer, Frame::Register { room, message }, _permit) => {
            let Some(seat) = registers
                .rooms
                .get_mut(&room)
                .filter(|seat| seat.roster.knows(peer))
            else {
                return;
            };
            match Message::decode(&message) {
                Ok(message) => _ = seat.act(|register, now| register.receive(peer, message, now)),
                Err(other @ BadMessage::Protocol(_)) => {
                    registers.set_foreign(peer, other.to_string())
                }
                Err(BadMessage::Malformed) => {
                    tracing::debug!(peer = %peer.fingerprint(), "malformed claims message")
                }
            }
        }
        Event::Frame(peer, Frame::Idle { room, sessions }, _permit) => {
            if let Some(seat) = registers
                .rooms
                .get_mut(&room)
                .filter(|seat| seat.roster.has(peer))
            {
                seat.idle.insert(
                    peer,
                    sessions
                        .into_iter()
                        .take(parlor_sync::claims::MAX_CLAIMS)
                        .collect(),
                );
            }
        }
    }
}

impl ClaimsState {
    pub(super) fn tell(&self, event: Event) {
        _ = self.events.send(event);
    }

    /// As [`follow`](Self::follow), where a failure is for whoever next needs the claims to report.
    pub(crate) fn follow_or_warn(&self, state: &mut State, id: RoomId) {
        if let Err(error) = self.follow(state, id) {
            tracing::warn!(%error, "cannot open a room's claims");
        }
    }

    /// Opens the room's register if need be, and tells it the membership as it is now.
    pub(super) fn follow(&self, state: &mut State, id: RoomId) -> Result<()> {
        let room = state.room(id)?;
        let Some(founding) = room.founding else {
            return Ok(());
        };
        let roster = roster(room, founding.agreement);
        if let Some(seat) = self.registers.lock().rooms.get_mut(&id) {
            if seat.roster != roster {
                seat.roster = roster.clone();
                _ = seat.act(|register, now| register.set_roster(roster, now));
                self.tell(Event::Wake);
            }
            return Ok(());
        }
        let folder = state.dir.file("votes").join(id.to_string());
        let founder = Voter {
            node: founding.founder,
            store: StoreId(founding.voter),
        };
        let founded_here = founding.founder == state.me && founding.voter == state.presence.voter;
        if founded_here && FOUNDED.get(state, &id.0.0)?.is_none() {
            if !folder.exists() || VoteStore::open(&folder).is_ok_and(|kept| kept.is_none()) {
                VoteStore::create(&folder, founder.store, &[])
                    .explain(Code::Storage, "cannot store votes")?;
            }
            let note = FOUNDED.put(state, &id.0.0, &());
            state.commit(vec![note].into())?;
        }
        self.registers.lock().add(id, folder, founder, roster);
        self.tell(Event::Wake);
        Ok(())
    }
}

/// Whether a member may become a voter without an admin naming it.
fn may_vote(room: &Room, admins: &[PublicKey], member: PublicKey, role: Role) -> bool {
    match role {
        Role::Observer => false,
        // With no admin left, nobody could name the voters that replace those who leave.
        Role::Member => admins.is_empty() || admins.iter().any(|admin| room.trusts(*admin, member)),
        // A relay is given no keys, so its admission is all the trust that it can have.
        Role::Relay | Role::Admin | Role::Founder => true,
    }
}

fn roster(room: &Room, agreement: Agreement) -> Roster {
    let wait_for_all = agreement == Agreement::All;
    let mut roster = Roster {
        wait_for_all,
        upgraded: room.is_upgraded(),
        ..Roster::default()
    };
    let admins = room
        .members()
        .iter()
        .filter(|(_, member)| member.role >= Role::Admin);
    let admins: Vec<PublicKey> = admins.map(|(key, _)| *key).collect();
    for (key, member) in room
        .members()
        .iter()
        .filter(|(key, _)| **key != room.me || room.dismissed.is_none())
    {
        let home = room.presence(key).map_or(Hash(key.0), |presence| {
            Hash::of(&presence.home.to_le_bytes())
        });
        let relay = member.role == Role::Relay;
        let may_vote = may_vote(room, &admins, *key, member.role);
        roster.members.insert(
            *key,
            Member {
                home,
                relay,
                may_vote,
                admitted: member.assignment.stamp,
            },
        );
    }
    let membership = room.replica.membership();
    for key in membership.ever().filter(|key| room.role_of(key).is_none()) {
        // With no entry that ended it, the admission itself has turned out not to count.
        let ended = || {
            membership
                .departure(&key)
                .map_or(u64::MAX, |entry| entry.stamp)
        };
        roster.departed.entry(key).or_insert_with(ended);
    }
    roster
}
