//! Watches for urgent messages that are addressed to this node, and picks the one session that each wakes.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use itertools::Itertools;
use parlor_api::{DeliveryPosition, Result, sessions::urgent_key, time::Time};
use parlor_sync::RoomId;

use super::{
    Session, SessionsState,
    reader::Reader,
    wakes::{Attempt, HOP_BUDGET},
};
use crate::{
    core::{Delivery, Node, Room, State, Visibility},
    store::Order,
};

/// A turn that the user interrupts fires no hook, so a session that is silent for this long may be idle.
const PRESUMED_IDLE: Duration = Duration::from_secs(60);
/// The least time between two looks, so that a busy room pays for few.
const PAUSE: Duration = Duration::from_millis(20);
/// How often a wake that had to wait is tried again.
const RETRY: Duration = Duration::from_secs(1);
/// How many of a room's last messages, and how recent, tell which session was active in it.
const LOOKBACK: usize = 200;
const LATELY: Duration = Duration::from_secs(3600);

/// An urgent message that no session has been given or woken for.
struct Pending {
    room: RoomId,
    delivery: Delivery,
    hops: u8,
}

impl Pending {
    fn is_for(&self, state: &State, session: &Session) -> bool {
        session.addressee(state).is_addressed(&self.delivery)
            && state
                .find_room(self.room)
                .is_some_and(|room| session.hears(state, room))
    }

    fn was_given_to(&self, state: &State, session: &Session) -> bool {
        let reader = Reader::new(state, &session.id, false);
        let cursor = reader.cursor(state, self.room);
        let is_passed =
            matches!(cursor, Ok(Some(cursor)) if cursor.addressed >= self.delivery.mark);
        (is_passed || reader.was_told(state, &urgent_key(self.delivery.id)))
            && self.is_for(state, session)
    }
}

pub async fn watch(node: Arc<Node>, mut seen: DeliveryPosition) {
    let (mut changes, mut pending) = (node.changes(), Vec::new());
    loop {
        let waker = node.clone();
        (seen, pending) = node
            .with(move |state| (state.mark(), look(&waker, state, seen, pending)))
            .await;
        tokio::time::sleep(PAUSE).await;
        let patience = if pending.is_empty() {
            Duration::MAX
        } else {
            RETRY
        };
        _ = tokio::time::timeout(patience, changes.changed()).await;
    }
}

/// Returns those that have to wait.
fn look(
    node: &Node,
    state: &mut State,
    seen: DeliveryPosition,
    mut pending: Vec<Pending>,
) -> Vec<Pending> {
    if state.mark() > seen {
        let mut arrived: Vec<Pending> = state
            .rooms()
            .flat_map(|room| arrivals(state, room, seen))
            .collect();
        arrived.reverse();
        // The newest come first. A notice covers every waiting message, so one like another adds nothing.
        let all = arrived.into_iter().chain(pending);
        pending = all
            .unique_by(|urgent| (urgent.room, urgent.delivery.to.clone(), urgent.delivery.by))
            .collect();
    }
    if let Err(error) = wake_for(node, state, &mut pending) {
        tracing::warn!(%error, "cannot wake a session");
        pending.clear();
    }
    pending
}

/// Leaves in `pending` those that have to wait.
fn wake_for(node: &Node, state: &mut State, pending: &mut Vec<Pending>) -> Result<()> {
    let served = node.feature::<SessionsState>().wakes.take_served();
    if pending.is_empty() {
        return Ok(());
    }
    // Also one that has ended since: its successor must not be woken for what it was given.
    for id in served {
        if let Some(session) = Session::find(state, &id)? {
            pending.retain(|urgent| !urgent.was_given_to(state, &session));
        }
    }
    let mut sessions = Session::open(state)?;
    let mut chosen = BTreeSet::new();
    pending.retain(|urgent| {
        let Some(session) = choose(node, state, urgent, &mut sessions) else {
            return false;
        };
        if !chosen.insert((urgent.room, session.id.clone())) {
            return false;
        }
        // A session in a turn gets the message from its next hook.
        (session.working && session.last_active.elapsed() < PRESUMED_IDLE)
            || !matches!(
                node.feature::<SessionsState>()
                    .wakes
                    .wake(state, session, urgent.hops),
                Attempt::Notified
            )
    });
    Ok(())
}

fn arrivals<'a>(
    state: &'a State,
    room: &'a Room,
    seen: DeliveryPosition,
) -> impl Iterator<Item = Pending> + 'a {
    let rows = state.rows(room);
    rows.urgent(seen).filter_map(move |delivery| {
        let row = Some(rows.get(delivery.seq)).filter(|row| row.visibility == Visibility::Shown)?;
        let (message, _) = state.message(room, &row).ok()?;
        let hops = message.hops;
        (hops < HOP_BUDGET).then_some(Pending {
            room: room.id,
            delivery,
            hops,
        })
    })
}

/// The session that the message names, or else the last active in its room.
fn choose<'a>(
    node: &Node,
    state: &State,
    urgent: &Pending,
    live: &'a mut [Session],
) -> Option<&'a mut Session> {
    let room = state.find_room(urgent.room)?;
    let recent: Vec<Delivery> = state
        .rows(room)
        .deliveries(DeliveryPosition::default(), false, Order::Backward)
        .take(LOOKBACK)
        .collect();
    let last_post = |session: &Session| -> Option<Time> {
        let addressee = session.addressee(state);
        let post = recent.iter().find(|delivery| addressee.wrote(delivery))?;
        Some(state.rows(room).get(post.seq).time).filter(|time| time.elapsed() < LATELY)
    };
    // One that has spoken in the room lately is more of it than one that has only heard it.
    live.iter_mut()
        .filter(|session| {
            urgent.is_for(state, session) && node.feature::<SessionsState>().wakes.can_wake(session)
        })
        .max_by_key(|session| (last_post(session), session.last_active))
}
