//! The thread that looks after the blob store: it accepts offers that are addressed here, and frees what has
//! expired, was withdrawn or redacted, or belongs to a room that this node is out of.

use std::{
    collections::BTreeMap,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use parlor_api::{DeliveryPosition, Result, events::Event, time::Time};
use tokio::{task::JoinHandle, time::sleep};

use super::{
    blobs::{Blob, BlobState, BlobStore},
    offers::{RoomOffer, UNSEND, is_trusted_member},
    prefetch::{self, KEPT_FOR},
    wire::OfferId,
};
use crate::{
    core::{Node, State, Visibility},
    store::Order,
};

/// The longest time between two sweeps of a blob store that is not empty. A timer does not count sleep.
const MAX_SWEEP_INTERVAL: Duration = Duration::from_secs(30);
/// How soon a sweep follows any change, which may have been a redaction, a removal or the end of a trust.
const SWEEP_AFTER_CHANGE: Duration = Duration::from_secs(3);
/// A busy room is looked at no more often than this.
const MIN_INTERVAL: Duration = Duration::from_millis(20);

struct BlobCleaner {
    node: Arc<Node>,
    store: Arc<BlobStore>,
    /// Up to where messages have been looked at.
    seen: Option<DeliveryPosition>,
    /// When to sweep next.
    due: Option<Instant>,
    fetching: BTreeMap<OfferId, JoinHandle<()>>,
}

pub fn start(node: &Arc<Node>, store: &Arc<BlobStore>) {
    let cleaner = BlobCleaner {
        node: node.clone(),
        store: store.clone(),
        seen: None,
        due: Some(Instant::now()),
        fetching: BTreeMap::new(),
    };
    let store = store.clone();
    node.background
        .spawn_thread(|| cleaner.run(), move || store.changed.notify_one());
}

fn can_start_or_end_an_offer(event: &Event) -> bool {
    matches!(
        event,
        Event::Messages { .. } | Event::Room { .. } | Event::Trust
    )
}

impl BlobCleaner {
    fn run(mut self) {
        let events = self.node.events.follow(can_start_or_end_an_offer);
        while !self.node.background.is_stopping() {
            if let Err(error) = self.accept_new_offers().and(self.sweep_if_due()) {
                tracing::warn!(%error, "cannot bring the store of files up to date");
                thread::sleep(Duration::from_secs(1));
            }
            thread::sleep(MIN_INTERVAL);
            let wait = self.due.map_or(Duration::MAX, |due| {
                due.saturating_duration_since(Instant::now())
            });
            self.node.runtime.block_on(async {
                tokio::select! {
                    biased;
                    () = self.store.changed.notified() => self.due = Some(Instant::now()),
                    _ = events.next() => {}
                    () = sleep(wait) => {}
                }
            });
        }
    }

    fn accept_new_offers(&mut self) -> Result<()> {
        let state = self.node.lock();
        let position = state.delivery_position();
        if self.seen == Some(position) {
            return Ok(());
        }
        let (offers, withdrawals) = match self.seen {
            Some(seen) => new_offers(&state, seen),
            None => (recent_offers(&state), false),
        };
        drop(state);
        self.due = self
            .due
            .map(|due| due.min(Instant::now() + SWEEP_AFTER_CHANGE));
        if withdrawals || !offers.is_empty() {
            // First, so that the space of what was withdrawn is there for what replaces it.
            self.sweep()?;
            self.due = Some(Instant::now());
        }
        offers
            .iter()
            .try_for_each(|offer| prefetch::accept(&self.node, &self.store, offer))?;
        self.seen = Some(position);
        Ok(())
    }

    fn sweep_if_due(&mut self) -> Result<()> {
        if self.due.is_some_and(|due| due <= Instant::now()) {
            self.sweep()
        } else {
            Ok(())
        }
    }

    fn sweep(&mut self) -> Result<()> {
        let all = Blob::all(&self.node.lock())?;
        let (over, live): (Vec<_>, Vec<_>) = all
            .into_iter()
            .partition(|blob| is_over(&self.node.lock(), blob));
        self.fetching.retain(|_, task| !task.is_finished());
        for blob in live.iter().filter(|blob| blob.stage == BlobState::Wanted) {
            let fetch = || prefetch::fetch(self.node.clone(), self.store.clone(), blob.offer);
            self.fetching
                .entry(blob.offer)
                .or_insert_with(|| self.node.background.spawn(fetch()));
        }
        if !over.is_empty() {
            // The files go first, since a full disk takes no record.
            for blob in &over {
                self.fetching.remove(&blob.offer).inspect(JoinHandle::abort);
                self.store.free(&blob.file);
            }
            self.node
                .lock()
                .commit(over.iter().map(Blob::remove).collect::<Vec<_>>().into())?;
        }
        let now = self.node.lock().certain_time();
        let soonest = live.iter().map(|blob| blob.until.since(now)).min();
        self.due = soonest.map(|wait| Instant::now() + wait.min(MAX_SWEEP_INTERVAL));
        Ok(())
    }
}

fn is_over(state: &State, blob: &Blob) -> bool {
    let unwanted = |offer: RoomOffer| {
        blob.stage == BlobState::Wanted && !is_trusted_member(state, offer.id, offer.author)
    };
    // An offer that cannot be read just now, as when the log is damaged, keeps its file until it expires.
    let ended = |offer: RoomOffer| !offer.is_open() || unwanted(offer);
    blob.until <= state.certain_time()
        || RoomOffer::by_id(state, blob.offer).is_ok_and(|offer| offer.is_none_or(ended))
}

/// The offers addressed here since `seen`, and whether any withdrawal was.
fn new_offers(state: &State, seen: DeliveryPosition) -> (Vec<RoomOffer>, bool) {
    let mut offers = Vec::new();
    let mut withdrawals = false;
    for room in state.rooms() {
        let rows = state.rows(room);
        let addressed = rows
            .deliveries(seen, true, Order::Forward)
            .map(|delivery| rows.get(delivery.seq));
        for row in addressed.filter(|row| row.visibility == Visibility::Shown) {
            let Ok((message, _)) = state.message(room, &row) else {
                continue;
            };
            withdrawals |= message.kind == UNSEND;
            offers.extend(
                message
                    .attachment
                    .and_then(|_| RoomOffer::read(state, room, &row).ok()?),
            );
        }
    }
    (offers, withdrawals)
}

/// The offers addressed here that the daemon may have stopped before it accepted.
fn recent_offers(state: &State) -> Vec<RoomOffer> {
    let offers = state.rooms().flat_map(|room| {
        let rows = state
            .rows(room)
            .attachments()
            .take_while(|row| state.certain_time().since(Time(row.id.stamp)) < KEPT_FOR);
        RoomOffer::each(state, room, rows).flatten()
    });
    offers
        .filter(|offer| offer.view.to.iter().any(|to| to.is_self()))
        .collect()
}
