//! Watches for urgent messages that are addressed to this node, and picks the one session that each wakes.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use itertools::Itertools;
use parlor_api::{DeliveryPosition, Result, events::Event, sessions::urgent_key, time::Time};
use parlor_sync::RoomId;
use tokio::time::{sleep, timeout};

use super::{
    Session,
    progress::Progress,
    wakes::{MAX_HOPS, WakeOutcome, Wakes},
};
use crate::{
    core::{Delivery, Node, Room, State, Visibility},
    store::Order,
};

/// A turn that the user interrupts fires no hook, so a session that is silent for this long may be idle.
const PRESUMED_IDLE_AFTER: Duration = Duration::from_secs(60);
/// The least time between two checks, so that a busy room pays for few.
const CHECK_INTERVAL: Duration = Duration::from_millis(20);
/// How often a wake that had to wait is tried again.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);
/// How many of a room's last messages, and how recent, tell which session was active in it.
const RECENT_MESSAGES: usize = 200;
const RECENT_AGE: Duration = Duration::from_secs(3600);

struct Watcher {
    node: Arc<Node>,
    /// Messages up to here have been looked at.
    seen: DeliveryPosition,
    /// Newest first.
    pending: Vec<UrgentMessage>,
}

/// One that no session has been given or woken for.
struct UrgentMessage {
    room: RoomId,
    delivery: Delivery,
    hops: u8,
}

/// Wakes sessions for the messages that become readable after `seen`.
pub async fn watch(node: Arc<Node>, seen: DeliveryPosition) {
    let events = node
        .events
        .follow(|event| matches!(event, Event::Messages { .. } | Event::Sessions));
    let mut watcher = Watcher {
        node: node.clone(),
        seen,
        pending: Vec::new(),
    };
    loop {
        watcher = node.with(move |state| watcher.check(state)).await;
        sleep(CHECK_INTERVAL).await;
        let wait = if watcher.pending.is_empty() {
            Duration::MAX
        } else {
            RETRY_INTERVAL
        };
        _ = timeout(wait, events.next()).await;
    }
}

impl Watcher {
    fn check(mut self, state: &mut State) -> Self {
        let now = state.delivery_position();
        if now > self.seen {
            self.add_arrivals(state);
        }
        self.seen = now;
        if let Err(error) = self.wake_sessions(state) {
            tracing::warn!(%error, "cannot wake a session");
            self.pending.clear();
        }
        self
    }

    fn add_arrivals(&mut self, state: &State) {
        let arrived: Vec<UrgentMessage> = state
            .rooms()
            .flat_map(|room| urgent_since(state, room, self.seen))
            .collect();
        let newest_first = arrived
            .into_iter()
            .rev()
            .chain(std::mem::take(&mut self.pending));
        // One wake covers every waiting message, so an older one between the same sessions adds nothing.
        self.pending = newest_first
            .unique_by(|urgent| (urgent.room, urgent.delivery.to.clone(), urgent.delivery.by))
            .collect();
    }

    /// Leaves pending the messages that have to wait.
    fn wake_sessions(&mut self, state: &mut State) -> Result<()> {
        let wakes = Wakes::of(&self.node);
        let served = wakes.take_served();
        if self.pending.is_empty() {
            return Ok(());
        }
        // Also one that has ended since: its successor must not be woken for what it was given.
        for id in served {
            if let Some(session) = Session::find(state, &id)? {
                self.pending
                    .retain(|urgent| !urgent.was_given_to(state, &session));
            }
        }

        let mut sessions = Session::open(state)?;
        let mut chosen = BTreeSet::new();
        for urgent in std::mem::take(&mut self.pending) {
            let Some(session) = urgent.choose_session(wakes, state, &mut sessions) else {
                continue;
            };
            if !chosen.insert((urgent.room, session.id.clone())) {
                continue;
            }
            // A session in a turn gets the message from its next hook.
            if is_busy(state, session)
                || wakes.wake(state, session, urgent.hops) != WakeOutcome::Notified
            {
                self.pending.push(urgent);
            }
        }
        Ok(())
    }
}

fn is_busy(state: &State, session: &Session) -> bool {
    session.is_in_turn && state.clock.since(session.last_active) < PRESUMED_IDLE_AFTER
}

/// The urgent messages after `seen` that may start a turn, oldest first.
fn urgent_since<'a>(
    state: &'a State,
    room: &'a Room,
    seen: DeliveryPosition,
) -> impl Iterator<Item = UrgentMessage> + 'a {
    let rows = state.rows(room);
    let readable = rows.urgent(seen).filter_map(move |delivery| {
        let row = rows.get(delivery.seq);
        if row.visibility != Visibility::Shown {
            return None;
        }
        let (message, _) = state.message(room, &row).ok()?;
        Some(UrgentMessage {
            room: room.id,
            delivery,
            hops: message.hops,
        })
    });
    readable.filter(|urgent| urgent.hops < MAX_HOPS)
}

impl UrgentMessage {
    fn is_for(&self, state: &State, session: &Session) -> bool {
        let room = state.find_room(self.room);
        session.addressee(state).is_addressed(&self.delivery)
            && room.is_some_and(|room| session.is_reached_by(state, room))
    }

    fn was_given_to(&self, state: &State, session: &Session) -> bool {
        let progress = Progress::new(state, &session.id, false);
        let cursor = progress.cursor(state, self.room);
        let is_behind_cursor =
            matches!(cursor, Ok(Some(cursor)) if cursor.addressed >= self.delivery.position);
        let was_shown = is_behind_cursor || progress.was_told(state, &urgent_key(self.delivery.id));
        was_shown && self.is_for(state, session)
    }

    /// The session that the message names, or else the last active in its room.
    fn choose_session<'a>(
        &self,
        wakes: &Wakes,
        state: &State,
        sessions: &'a mut [Session],
    ) -> Option<&'a mut Session> {
        let rows = state.rows(state.find_room(self.room)?);
        let recent: Vec<Delivery> = rows
            .deliveries(DeliveryPosition::default(), false, Order::Backward)
            .take(RECENT_MESSAGES)
            .collect();
        let last_recent_post = |session: &Session| -> Option<Time> {
            let addressee = session.addressee(state);
            let post = recent.iter().find(|delivery| addressee.wrote(delivery))?;
            let time = rows.get(post.seq).time;
            (state.clock.since(time) < RECENT_AGE).then_some(time)
        };
        // One that has posted in the room lately goes before one that has only read it.
        sessions
            .iter_mut()
            .filter(|session| self.is_for(state, session) && wakes.can_wake(session))
            .max_by_key(|session| (last_recent_post(session), session.last_active))
    }
}
