//! The thread that looks after the shelf: it takes on offers that are addressed here, and frees what has
//! expired, was withdrawn or redacted, or belongs to a room that this node is out of.

use std::{
    collections::BTreeMap,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use parlor_api::{DeliveryPosition, Result, time::Time};
use tokio::{task::JoinHandle, time::sleep};

use super::{
    offers::{Found, UNSEND, is_trusted_member},
    prefetch::{self, KEPT_FOR},
    shelf::{Kept, Shelf, Stage},
    wire::OfferId,
};
use crate::{
    core::{Node, State, Visibility},
    store::Order,
};

/// The longest time between two sweeps of a shelf that is not empty. A timer does not count sleep.
const SWEEP: Duration = Duration::from_secs(30);
/// How soon a sweep follows any change, which may have been a redaction, a removal or the end of a trust.
const SWEEP_AFTER_CHANGE: Duration = Duration::from_secs(3);
/// A busy room is looked at no more often than this.
const REST: Duration = Duration::from_millis(20);

struct Keeper {
    node: Arc<Node>,
    shelf: Arc<Shelf>,
    /// Up to where messages have been looked at.
    seen: Option<DeliveryPosition>,
    /// When to sweep next.
    due: Option<Instant>,
    fetching: BTreeMap<OfferId, JoinHandle<()>>,
}

pub fn start(node: &Arc<Node>, shelf: &Arc<Shelf>) {
    let (background, waking) = (&node.background, shelf.clone());
    let (node, shelf) = (node.clone(), shelf.clone());
    let keeper = Keeper {
        node,
        shelf,
        seen: None,
        due: Some(Instant::now()),
        fetching: BTreeMap::new(),
    };
    background.spawn_thread(|| keeper.run(), move || waking.changed.notify_one());
}

impl Keeper {
    fn run(mut self) {
        let mut changes = self.node.changes();
        while !self.node.background.is_stopping() {
            if let Err(error) = self.look().and(self.sweep_if_due()) {
                tracing::warn!(%error, "cannot bring the store of files up to date");
                thread::sleep(Duration::from_secs(1));
            }
            thread::sleep(REST);
            let wait = self.due.map_or(Duration::MAX, |due| {
                due.saturating_duration_since(Instant::now())
            });
            self.node.runtime.block_on(async {
                tokio::select! {
                    biased;
                    () = self.shelf.changed.notified() => self.due = Some(Instant::now()),
                    _ = changes.changed() => {}
                    () = sleep(wait) => {}
                }
            });
        }
    }

    fn look(&mut self) -> Result<()> {
        let state = self.node.lock();
        let mark = state.mark();
        if self.seen == Some(mark) {
            return Ok(());
        }
        let (offers, withdrawals) = match self.seen {
            Some(seen) => news(&state, seen),
            None => (recent(&state), false),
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
            .try_for_each(|offer| prefetch::take_on(&self.node, &self.shelf, offer))?;
        self.seen = Some(mark);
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
        let all = Kept::all(&self.node.lock())?;
        let (over, live): (Vec<_>, Vec<_>) = all
            .into_iter()
            .partition(|kept| is_over(&self.node.lock(), kept));
        self.fetching.retain(|_, task| !task.is_finished());
        for kept in live.iter().filter(|kept| kept.stage == Stage::Wanted) {
            let fetch = || prefetch::fetch(self.node.clone(), self.shelf.clone(), kept.offer);
            self.fetching
                .entry(kept.offer)
                .or_insert_with(|| self.node.runtime.spawn(fetch()));
        }
        if !over.is_empty() {
            // The files go first, since a full disk takes no record.
            for kept in &over {
                self.fetching.remove(&kept.offer).inspect(JoinHandle::abort);
                self.shelf.free(&kept.slot);
            }
            self.node
                .lock()
                .commit(over.iter().map(Kept::remove).collect::<Vec<_>>().into())?;
        }
        let now = self.node.lock().certain_time();
        let soonest = live.iter().map(|kept| kept.until.since(now)).min();
        self.due = soonest.map(|wait| Instant::now() + wait.min(SWEEP));
        Ok(())
    }
}

fn is_over(state: &State, kept: &Kept) -> bool {
    let unwanted = |offer: Found| {
        kept.stage == Stage::Wanted && !is_trusted_member(state, offer.id, offer.author)
    };
    // An offer that cannot be read just now, as when the log is damaged, keeps its file until it expires.
    let ended = |offer: Found| !offer.is_open() || unwanted(offer);
    kept.until <= state.certain_time()
        || Found::by_id(state, kept.offer).is_ok_and(|offer| offer.is_none_or(ended))
}

/// The offers addressed here since `seen`, and whether any withdrawal was.
fn news(state: &State, seen: DeliveryPosition) -> (Vec<Found>, bool) {
    let (mut offers, mut withdrawals) = (Vec::new(), false);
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
                    .and_then(|_| Found::read(state, room, &row).ok()?),
            );
        }
    }
    (offers, withdrawals)
}

/// The offers addressed here that the daemon may have stopped before it took on.
fn recent(state: &State) -> Vec<Found> {
    let each = state.rooms().flat_map(|room| {
        let rows = state
            .rows(room)
            .attachments()
            .take_while(|row| state.certain_time().since(Time(row.id.stamp)) < KEPT_FOR);
        Found::each(state, room, rows).flatten()
    });
    each.filter(|offer| offer.view.to.iter().any(|to| to.is_self()))
        .collect()
}
