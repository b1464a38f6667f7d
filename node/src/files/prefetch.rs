//! Fetches an offer that is addressed to this node onto the shelf, so that its sender can go offline.

use std::{sync::Arc, time::Duration};

use parlor_api::{Code, Result, fail, files::DEFAULT_TIMEOUT};
use tokio::{task::spawn_blocking, time::timeout};

use super::{
    download::download,
    meter::Meter,
    offers::{Found, is_trusted_member},
    shelf::{Kept, Shelf, Slot, Stage},
    verify,
    wire::{Declined, OfferId},
};
use crate::core::Node;

/// The largest offer that is fetched unasked, and how much of those the shelf holds.
pub const LARGEST: u64 = 1 << 30;
pub const QUOTA: u64 = 4 << 30;
/// How long a copy is kept at most, whatever its offer says.
pub const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);
/// What is left free on the disk, so that no copy keeps the node from storing messages.
const SPARE: u64 = 256 << 20;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// Decides, once, whether to fetch `offer`.
pub fn take_on(node: &Node, shelf: &Shelf, offer: &Found) -> Result<()> {
    let mut state = node.lock();
    let until = offer
        .view
        .file
        .expires
        .min(offer.view.ts.min(state.now()).plus(KEPT_FOR));
    let wanted = offer.is_open()
        && until > state.certain_time()
        && is_trusted_member(&state, offer.id, offer.author);
    if !wanted || Kept::find(&state, offer.id)?.is_some() {
        return Ok(());
    }
    let size = offer.file.size;
    let (stage, evicted) = match make_room(Kept::all(&state)?, size) {
        Ok(evicted) => (Stage::Wanted, evicted),
        Err(why) => (Stage::Declined(why), Vec::new()),
    };
    let kept = Kept {
        offer: offer.id,
        size,
        until,
        stage,
        slot: Slot::fresh(),
    };
    let notes: Vec<_> = evicted
        .iter()
        .chain([&kept])
        .map(|kept| kept.put(&state))
        .collect();
    state.commit(notes.into())?;
    drop(state);
    evicted.iter().for_each(|kept| shelf.free(&kept.slot));
    Ok(())
}

/// The copies, oldest first, that have to go for one of `size` to fit. Only those that were taken may.
fn make_room(mut kept: Vec<Kept>, size: u64) -> Result<Vec<Kept>, Declined> {
    if size > LARGEST {
        return Err(Declined::TooLarge);
    }
    kept.retain(|kept| kept.stage.takes_space() && kept.stage != Stage::Own);
    kept.sort_by_key(|kept| kept.offer.id);
    let mut used = size + kept.iter().map(|kept| kept.size).sum::<u64>();
    let (mut taken, mut evicted) = (
        kept.into_iter().filter(|kept| kept.stage == Stage::Taken),
        Vec::new(),
    );
    while used > QUOTA {
        let oldest = taken.next().ok_or(Declined::OverQuota)?;
        used -= oldest.size;
        evicted.push(Kept {
            stage: Stage::Evicted,
            ..oldest
        });
    }
    Ok(evicted)
}

/// Tries whenever the sender is connected, until the copy is whole or no longer wanted.
pub async fn fetch(node: Arc<Node>, shelf: Arc<Shelf>, id: OfferId) {
    let Ok(Some(offer)) = node.with(move |state| Found::by_id(state, id)).await else {
        return;
    };
    let (mut routes, sender, mut pause) = (
        node.net.routes.clone(),
        offer.author,
        Duration::from_secs(1),
    );
    loop {
        _ = routes
            .wait_for(|now| {
                now.get(&sender)
                    .is_some_and(|route| route.connection.is_some())
            })
            .await;
        let Ok(turn) = shelf.turns.clone().acquire_owned().await else {
            return;
        };
        let (node, shelf, offer) = (node.clone(), shelf.clone(), offer.clone());
        let attempt = spawn_blocking(move || {
            let outcome = attempt(&node, &shelf, &offer);
            shelf.arriving.lock().remove(&id);
            drop(turn);
            outcome
        });
        match attempt.await {
            Ok(Err(error)) => tracing::debug!(code = ?error.code, "cannot fetch an offer yet"),
            _ => return,
        }
        _ = timeout(pause, routes.changed()).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

/// An error means that it is worth trying again.
fn attempt(node: &Node, shelf: &Shelf, offer: &Found) -> Result<()> {
    let wanted = || {
        Kept::find(&node.lock(), offer.id)
            .map(|kept| kept.filter(|kept| kept.stage == Stage::Wanted))
    };
    let trusted = || is_trusted_member(&node.lock(), offer.id, offer.author);
    let Some(kept) = wanted()?.filter(|_| trusted()) else {
        return Ok(());
    };
    let meter = Meter::new(kept.size, |progress| {
        if wanted()?.is_none() || !trusted() {
            fail!(Failed, "the copy is no longer wanted.");
        }
        shelf.arriving.lock().insert(offer.id, progress.done);
        Ok(())
    });
    shelf.arriving.lock().insert(offer.id, 0);
    let copied = shelf
        .writer(&kept.slot, kept.size + SPARE)
        .and_then(|mut copy| {
            verify::fill(&mut copy, offer, &meter, |offset, each| {
                download(node, offer, offset, DEFAULT_TIMEOUT, &meter, each)
            })?;
            copy.finish()
        });
    let stage = match copied.map_err(|error| (error.code, error)) {
        Ok(()) => Stage::Whole,
        Err((Code::Storage, _)) => Stage::Declined(Declined::Disk),
        Err((Code::Refused | Code::NotFound, _)) => Stage::Declined(Declined::Mismatch),
        Err((_, error)) if wanted()?.is_some() => return Err(error),
        Err(_) => {
            shelf.free(&kept.slot);
            return Ok(());
        }
    };
    if stage != Stage::Whole {
        shelf.free(&kept.slot);
    }
    let recorded = Kept::advance(&mut node.lock(), offer.id, Stage::Wanted, stage)?;
    if !recorded {
        shelf.free(&kept.slot);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use parlor_sync::{RoomId, ShortId};

    use super::*;

    fn shelf(stages: &[Stage]) -> Vec<Kept> {
        let kept = |(number, stage): (usize, &Stage)| Kept {
            offer: OfferId {
                room: RoomId(Default::default()),
                id: ShortId([number as u8; 15]),
            },
            size: LARGEST,
            until: Default::default(),
            stage: *stage,
            slot: Slot::fresh(),
        };
        stages.iter().enumerate().map(kept).rev().collect()
    }

    #[test]
    fn only_copies_that_were_taken_make_way_and_the_oldest_first() {
        use Stage::{Evicted, Own, Taken, Wanted, Whole};
        let evicted = |stages: &[Stage]| {
            make_room(shelf(stages), 1).map(|all| {
                all.iter()
                    .map(|kept| kept.offer.id.0[0])
                    .collect::<Vec<_>>()
            })
        };
        assert_eq!(
            evicted(&[Own, Own, Evicted, Whole, Taken, Wanted]),
            Ok(vec![])
        );
        assert_eq!(evicted(&[Whole, Taken, Taken, Wanted]), Ok(vec![1]));
        assert_eq!(
            evicted(&[Whole, Whole, Whole, Wanted]),
            Err(Declined::OverQuota)
        );
    }
}
