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
    text,
    time::roughly,
};
use parlor_crypto::PublicKey;

use super::{
    disk::bytes,
    meter::{Meter, TICK},
    prefetch::{LARGEST, QUOTA},
    wire::{Ask, Declined, Holding, MAX_FRAME, OfferId, PROTOCOL},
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
    let (started, id) = (Instant::now(), offer.id);
    let (meter, name) = (Meter::for_call::<SendFile>(cx, sent.file.size), |peer| {
        cx.node.lock().who(peer).name()
    });
    let mut lacking: BTreeMap<PublicKey, u64> =
        recipients.into_iter().map(|peer| (peer, 0)).collect();
    loop {
        let patience = limit.saturating_sub(started.elapsed()).clamp(TICK, ANSWER);
        let questions = lacking.keys().map(async |&peer| {
            (
                peer,
                tokio::time::timeout(patience, ask(&cx.node.net, peer, offer))
                    .await
                    .ok()
                    .flatten(),
            )
        });
        for (peer, answer) in cx.node.runtime.block_on(join_all(questions)) {
            match answer {
                Some(Holding::Whole) => _ = lacking.remove(&peer),
                Some(Holding::Part(done)) => _ = lacking.insert(peer, done),
                Some(Holding::Declined(why)) => fail!(
                    Refused,
                    "{id} is offered, but {} will not fetch it unasked: {}. Stay online until it has run `room get`.",
                    name(peer),
                    reason(why)
                ),
                None => {}
            }
        }
        let Some(&least) = lacking.values().min() else {
            return Ok(());
        };
        if started.elapsed() >= limit {
            let advice: String = sent
                .gaps
                .iter()
                .map(|gap| format!(" {}", gap.advice))
                .collect();
            fail!(
                Timeout,
                "{id} is offered, but did not reach {} in {}. It goes while both are online: do not send it again.{advice}",
                text::listed(lacking.into_keys().map(name)),
                roughly(limit)
            );
        }
        meter.at(Phase::Delivering, least)?;
        // Often at first, since most files are small.
        thread::sleep((started.elapsed() / 4).clamp(Duration::from_millis(2), TICK));
    }
}

async fn ask(net: &Net, peer: PublicKey, offer: OfferId) -> Option<Holding> {
    let mut stream = net.open(peer, PROTOCOL).await.ok()?;
    framing::write(&mut stream, &Ask::Holding(offer))
        .await
        .ok()?;
    framing::read(&mut stream, MAX_FRAME).await.ok()
}

fn reason(why: Declined) -> String {
    match why {
        Declined::TooLarge => format!("it is larger than {}", bytes(LARGEST)),
        Declined::OverQuota => format!("its store for such files, {}, is full", bytes(QUOTA)),
        Declined::Disk => "its disk is full or cannot be written".to_owned(),
        Declined::Mismatch => "it did not get the bytes that were announced".to_owned(),
    }
}
