//! Fetches an offer that is addressed to this node into the blob store, so that its sender can go offline.

use std::{sync::Arc, time::Duration};

use parlor_api::{Code, Result, fail, files::DEFAULT_TIMEOUT};
use tokio::{task::spawn_blocking, time::timeout};

use super::{
    blobs::{Blob, BlobFile, BlobState, BlobStore},
    download::download,
    offers::{RoomOffer, is_trusted_member},
    progress::ProgressReporter,
    verify,
    wire::{Declined, OfferId},
};
use crate::core::Node;

/// The largest offer that is fetched unasked, and how much of those the blob store holds.
pub const LARGEST: u64 = 1 << 30;
pub const QUOTA: u64 = 4 << 30;
/// How long a copy is kept at most, whatever its offer says.
pub const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);
/// What is left free on the disk, so that no copy keeps the node from storing messages.
const SPARE: u64 = 256 << 20;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// Decides, once, whether to fetch `offer`.
pub fn accept(node: &Node, store: &BlobStore, offer: &RoomOffer) -> Result<()> {
    let mut state = node.lock();
    let until = offer
        .view
        .file
        .expires
        .min(offer.view.ts.min(state.now()).plus(KEPT_FOR));
    let wanted = offer.is_open()
        && until > state.certain_time()
        && is_trusted_member(&state, offer.id, offer.author);
    if !wanted || Blob::find(&state, offer.id)?.is_some() {
        return Ok(());
    }
    let size = offer.file.size;
    let (stage, evicted) = match blobs_to_evict(Blob::all(&state)?, size) {
        Ok(evicted) => (BlobState::Wanted, evicted),
        Err(why) => (BlobState::Declined(why), Vec::new()),
    };
    let blob = Blob {
        offer: offer.id,
        size,
        until,
        stage,
        file: BlobFile::fresh(),
    };
    let records: Vec<_> = evicted
        .iter()
        .chain([&blob])
        .map(|blob| blob.put(&state))
        .collect();
    state.commit(records.into())?;
    drop(state);
    evicted.iter().for_each(|blob| store.free(&blob.file));
    Ok(())
}

/// The copies, oldest first, that have to go for one of `size` to fit. Only those that were taken may.
fn blobs_to_evict(mut blobs: Vec<Blob>, size: u64) -> Result<Vec<Blob>, Declined> {
    if size > LARGEST {
        return Err(Declined::TooLarge);
    }
    blobs.retain(|blob| blob.stage.takes_space() && blob.stage != BlobState::Snapshot);
    blobs.sort_by_key(|blob| blob.offer.id);
    let mut used = size + blobs.iter().map(|blob| blob.size).sum::<u64>();
    let mut taken = blobs
        .into_iter()
        .filter(|blob| blob.stage == BlobState::CopiedOut);
    let mut evicted = Vec::new();
    while used > QUOTA {
        let oldest = taken.next().ok_or(Declined::OverQuota)?;
        used -= oldest.size;
        evicted.push(Blob {
            stage: BlobState::Evicted,
            ..oldest
        });
    }
    Ok(evicted)
}

/// Tries whenever the sender is connected, until the copy is whole or no longer wanted.
pub async fn fetch(node: Arc<Node>, store: Arc<BlobStore>, id: OfferId) {
    let Ok(Some(offer)) = node.with(move |state| RoomOffer::by_id(state, id)).await else {
        return;
    };
    let mut routes = node.net.routes.clone();
    let sender = offer.author;
    let mut pause = Duration::from_secs(1);
    loop {
        _ = routes
            .wait_for(|now| {
                now.get(&sender)
                    .is_some_and(|route| route.connection.is_some())
            })
            .await;
        let Ok(permit) = store.permits.clone().acquire_owned().await else {
            return;
        };
        let node = node.clone();
        let store = store.clone();
        let offer = offer.clone();
        let attempt = spawn_blocking(move || {
            let outcome = attempt(&node, &store, &offer);
            store.arriving.lock().remove(&id);
            drop(permit);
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
fn attempt(node: &Node, store: &BlobStore, offer: &RoomOffer) -> Result<()> {
    let Some(blob) = wanted_blob(node, offer)? else {
        return Ok(());
    };
    if !is_sender_trusted(node, offer) {
        return Ok(());
    }
    let stage = match copy(node, store, offer, &blob) {
        Ok(()) => BlobState::Whole,
        Err(error) => match error.code {
            Code::Storage => BlobState::Declined(Declined::Disk),
            Code::Refused | Code::NotFound => BlobState::Declined(Declined::Mismatch),
            _ if wanted_blob(node, offer)?.is_some() => return Err(error),
            _ => {
                store.free(&blob.file);
                return Ok(());
            }
        },
    };
    if stage != BlobState::Whole {
        store.free(&blob.file);
    }
    let was_still_wanted = Blob::advance(&mut node.lock(), offer.id, BlobState::Wanted, stage)?;
    if !was_still_wanted {
        store.free(&blob.file);
    }
    Ok(())
}

fn copy(node: &Node, store: &BlobStore, offer: &RoomOffer, blob: &Blob) -> Result<()> {
    let reporter = ProgressReporter::new(blob.size, |progress| {
        if wanted_blob(node, offer)?.is_none() || !is_sender_trusted(node, offer) {
            fail!(Failed, "the copy is no longer wanted.");
        }
        store.arriving.lock().insert(offer.id, progress.done);
        Ok(())
    });
    store.arriving.lock().insert(offer.id, 0);
    let mut writer = store.writer(&blob.file, blob.size + SPARE)?;
    verify::fill(&mut writer, offer, &reporter, |offset, consume| {
        download(node, offer, offset, DEFAULT_TIMEOUT, &reporter, consume)
    })?;
    writer.finish()
}

fn wanted_blob(node: &Node, offer: &RoomOffer) -> Result<Option<Blob>> {
    let blob = Blob::find(&node.lock(), offer.id)?;
    Ok(blob.filter(|blob| blob.stage == BlobState::Wanted))
}

fn is_sender_trusted(node: &Node, offer: &RoomOffer) -> bool {
    is_trusted_member(&node.lock(), offer.id, offer.author)
}

#[cfg(test)]
mod tests {
    use parlor_sync::{RoomId, ShortId};

    use super::*;

    fn blobs(stages: &[BlobState]) -> Vec<Blob> {
        let blob = |(number, stage): (usize, &BlobState)| Blob {
            offer: OfferId {
                room: RoomId(Default::default()),
                id: ShortId([number as u8; 15]),
            },
            size: LARGEST,
            until: Default::default(),
            stage: *stage,
            file: BlobFile::fresh(),
        };
        stages.iter().enumerate().map(blob).rev().collect()
    }

    #[test]
    fn only_copies_that_were_taken_make_way_and_the_oldest_first() {
        use BlobState::{CopiedOut, Evicted, Snapshot, Wanted, Whole};
        let evicted = |stages: &[BlobState]| {
            blobs_to_evict(blobs(stages), 1).map(|all| {
                all.iter()
                    .map(|blob| blob.offer.id.0[0])
                    .collect::<Vec<_>>()
            })
        };
        assert_eq!(
            evicted(&[Snapshot, Snapshot, Evicted, Whole, CopiedOut, Wanted]),
            Ok(vec![])
        );
        assert_eq!(evicted(&[Whole, CopiedOut, CopiedOut, Wanted]), Ok(vec![1]));
        assert_eq!(
            evicted(&[Whole, Whole, Whole, Wanted]),
            Err(Declined::OverQuota)
        );
    }
}
