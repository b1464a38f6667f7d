//! `send --wait`: asks each recipient how far it is, until all hold the whole file.

use std::{
    collections::{BTreeMap, BTreeSet},
    thread,
    time::{Duration, Instant},
};

use futures::future::join_all;
use parlor_api::{
    Result, fail,
    files::{Phase, SendFile, Sent},
    reasons::FileReason,
};
use parlor_crypto::PublicKey;
use tokio::time::timeout;

use super::{
    disk::bytes,
    prefetch::{LARGEST, QUOTA},
    progress::{ProgressReporter, TICK},
    wire::{Declined, Holding, MAX_FRAME, OfferId, PROTOCOL, Request},
};
use crate::{
    core::Context,
    net::{Net, framing},
};

/// How long one question may take.
const ANSWER: Duration = Duration::from_secs(3);

pub fn wait(
    cx: &Context,
    offer: OfferId,
    sent: &Sent,
    recipients: BTreeSet<PublicKey>,
    limit: Duration,
) -> Result<()> {
    let started = Instant::now();
    let reporter = ProgressReporter::for_call::<SendFile>(cx, sent.file.size);
    let who = |peer| cx.node.lock().who(peer);
    // How many bytes each recipient has that does not have all.
    let mut lacking: BTreeMap<PublicKey, u64> =
        recipients.into_iter().map(|peer| (peer, 0)).collect();
    loop {
        let patience = limit.saturating_sub(started.elapsed()).clamp(TICK, ANSWER);
        for (peer, answer) in ask_all(cx, lacking.keys().copied(), offer, patience) {
            match answer {
                Holding::Whole => _ = lacking.remove(&peer),
                Holding::Part(done) => _ = lacking.insert(peer, done),
                Holding::Declined(why) => {
                    fail!(FileReason::NotStored {
                        id: offer.id,
                        recipient: who(peer),
                        cause: cause(why)
                    })
                }
            }
        }
        let Some(&least) = lacking.values().min() else {
            return Ok(());
        };
        if started.elapsed() >= limit {
            fail!(FileReason::NotDelivered {
                id: offer.id,
                recipients: lacking.into_keys().map(who).collect(),
                waited: limit,
                advice: sent.gaps.iter().map(|gap| gap.advice.clone()).collect(),
            });
        }
        reporter.at(Phase::Delivering, least)?;
        // Often at first, since most files are small.
        thread::sleep((started.elapsed() / 4).clamp(Duration::from_millis(2), TICK));
    }
}

/// The answers that come within `patience`.
fn ask_all(
    cx: &Context,
    peers: impl Iterator<Item = PublicKey>,
    offer: OfferId,
    patience: Duration,
) -> Vec<(PublicKey, Holding)> {
    let questions = peers.map(async |peer| {
        let answer = timeout(patience, ask(&cx.node.net, peer, offer)).await;
        Some((peer, answer.ok()??))
    });
    let answers = cx.node.runtime.block_on(join_all(questions));
    answers.into_iter().flatten().collect()
}

async fn ask(net: &Net, peer: PublicKey, offer: OfferId) -> Option<Holding> {
    let mut stream = net.open(peer, PROTOCOL).await.ok()?;
    framing::write(&mut stream, &Request::Holding(offer))
        .await
        .ok()?;
    framing::read(&mut stream, MAX_FRAME).await.ok()
}

fn cause(why: Declined) -> String {
    match why {
        Declined::TooLarge => format!("it is larger than {}", bytes(LARGEST)),
        Declined::OverQuota => format!("its store for such files, {}, is full", bytes(QUOTA)),
        Declined::Disk => "its disk is full or cannot be written".to_owned(),
        Declined::Mismatch => "it did not get the bytes that were announced".to_owned(),
    }
}
