//! Tells the other members which of this node's sessions hold claims and are idle, for their boards.
//! Only a session's own node knows that it has ended.

use std::collections::BTreeMap;

use itertools::Itertools;
use parlor_api::claims::Idle;
use parlor_crypto::{Hash, PublicKey};
use parlor_sync::RoomId;

use super::{ClaimsState, agreement::Frame, board::RoomClaims};
use crate::core::{Node, State};

/// The last report to each peer about each room.
#[derive(Default)]
pub struct IdleReports(BTreeMap<(RoomId, PublicKey), Report>);

struct Report {
    /// What was said over an earlier link has been forgotten.
    link: u64,
    sessions: Vec<(Hash, Idle)>,
}

impl IdleReports {
    pub fn send_changes(&mut self, node: &Node, state: &State) {
        for room in state.rooms() {
            if let Ok(claims) = RoomClaims::new(node, state, room.id) {
                self.send_for_room(node, &claims);
            }
        }
    }

    fn send_for_room(&mut self, node: &Node, claims: &RoomClaims) {
        let room = claims.room;
        let sessions = idle_sessions(claims);
        let registers = ClaimsState::of(node).registers.lock();
        for (peer, link) in &registers.links {
            if room.role_of(peer).is_none() {
                continue;
            }
            let report = Report {
                link: link.id,
                sessions: sessions.clone(),
            };
            let known = match self.0.insert((room.id, *peer), report) {
                Some(last) if last.link == link.id => last.sessions,
                _ => Vec::new(),
            };
            if known != sessions {
                link.send(&Frame::Idle {
                    room: room.id,
                    sessions: sessions.clone(),
                });
            }
        }
    }
}

/// This node's sessions that hold a claim and are not at work, by id.
pub fn idle_sessions(claims: &RoomClaims) -> Vec<(Hash, Idle)> {
    claims
        .on_this_node()
        .filter_map(|claim| Some((claim.session()?.id, claim)))
        .unique_by(|(session, _)| *session)
        .filter_map(|(session, claim)| Some((session, claims.idle(claim)?)))
        .sorted_by_key(|(session, _)| *session)
        .collect()
}
