//! Brings an offer's bytes from its sender, across cuts and restarts.
//!
//! A task reads the stream while the calling thread hashes and writes, with a few pieces between them.

use std::{
    io::{self, ErrorKind},
    time::{Duration, Instant},
};

use futures::AsyncReadExt;
use parlor_api::{Code, Error, Result, files::Phase, time::roughly};
use parlor_crypto::PublicKey;
use tokio::{
    sync::mpsc,
    task::JoinSet,
    time::{sleep, timeout},
};

use super::{
    Each,
    disk::bytes,
    meter::{Meter, TICK},
    offers::Found,
    sealed::CHUNK,
    wire::{Ask, MAX_FRAME, OfferId, PROTOCOL, Part, Refusal},
};
use crate::{
    core::Node,
    net::{Net, OpenError, Stream, framing},
};

const PIECES_IN_HAND: usize = 4;

enum Event {
    Bytes(Vec<u8>),
    Over(Ending),
}

/// What ends a download for good. A cut does not.
enum Ending {
    Complete,
    TooFew,
    TooMany,
    Garbled,
    Refused(Refusal),
    Unsupported,
}

/// Hands `each` exactly the bytes from `offset` to the announced size. It gives up once none has come
/// for `patience`.
pub fn download(
    node: &Node,
    offer: &Found,
    mut offset: u64,
    patience: Duration,
    meter: &Meter,
    each: Each,
) -> Result<()> {
    let (events, mut arrived) = mpsc::channel(PIECES_IN_HAND);
    let (used, spare) = mpsc::unbounded_channel();
    let (net, sender, size) = (node.net.clone(), offer.author, offer.file.size);
    let mut pulling = JoinSet::new();
    pulling.spawn_on(
        Pull {
            net,
            sender,
            offer: offer.id,
            offset,
            size,
            events,
            spare,
        }
        .run(),
        &node.runtime,
    );
    let mut heard = Instant::now();
    loop {
        match node
            .runtime
            .block_on(async { timeout(TICK, arrived.recv()).await })
        {
            Ok(Some(Event::Bytes(piece))) => {
                each(&piece)?;
                (offset, heard) = (offset + piece.len() as u64, Instant::now());
                _ = used.send(piece);
            }
            Ok(Some(Event::Over(ending))) => return conclude(ending, offer, offset),
            Err(_) if heard.elapsed() < patience => {
                let flowing = heard.elapsed() < 10 * TICK && node.net.reach(&sender).path.is_some();
                meter.at(
                    if flowing {
                        Phase::Fetching
                    } else {
                        Phase::Waiting
                    },
                    offset,
                )?;
            }
            Ok(None) | Err(_) => return Err(silence(node, offer, offset, patience)),
        }
    }
}

fn conclude(ending: Ending, offer: &Found, done: u64) -> Result<()> {
    let (who, size) = (offer.sender(), offer.file.size);
    let again = "What came was thrown away. Ask for it to be sent again.";
    let (code, message) = match ending {
        Ending::Complete => return Ok(()),
        Ending::TooFew => (
            Code::Refused,
            format!("{who} sent too few bytes of {offer}: {done} of {size}. {again}"),
        ),
        Ending::TooMany => (
            Code::Refused,
            format!("{who} sent too many bytes of {offer}: it announced {size}. {again}"),
        ),
        Ending::Garbled => (
            Code::Refused,
            format!("{who} sent a malformed answer for {offer}. {again}"),
        ),
        Ending::Refused(Refusal::Untrusted) => (
            Code::Forbidden,
            format!(
                "{who} refuses {offer}: it does not trust this node as a member of the room. Ask it to."
            ),
        ),
        Ending::Refused(Refusal::Gone) => (
            Code::NotFound,
            format!(
                "{who} no longer offers {offer}: it was withdrawn or has expired. Ask for it to be sent again."
            ),
        ),
        Ending::Refused(Refusal::Damaged) => (
            Code::NotFound,
            format!("{who}'s snapshot of {offer} is damaged. Ask for it to be sent again."),
        ),
        Ending::Unsupported => (
            Code::Version,
            format!(
                "{who} runs a version of Parlor that does not speak {PROTOCOL}. Use the same one throughout."
            ),
        ),
    };
    Err(code.error(message))
}

fn silence(node: &Node, offer: &Found, done: u64, patience: Duration) -> Error {
    let (who, waited) = (offer.sender(), roughly(patience));
    let what = if node.net.reach(&offer.author).path.is_some() {
        // The connection to a sender that has just gone can look alive for a while.
        format!("{who} has stalled or is away: nothing of {offer} came for {waited}. Try again")
    } else {
        format!(
            "{who} is away, and only the sender serves {offer}; waited {waited}. Try again once it is online"
        )
    };
    let kept = format!(
        ": that goes on from {} of {}",
        bytes(done),
        bytes(offer.file.size)
    );
    Code::Timeout.error(format_args!("{what}{}.", if done > 0 { &kept } else { "" }))
}

struct Pull {
    net: Net,
    sender: PublicKey,
    offer: OfferId,
    offset: u64,
    size: u64,
    events: mpsc::Sender<Event>,
    /// Buffers come back, since fresh memory for every piece costs more than the copy into it.
    spare: mpsc::UnboundedReceiver<Vec<u8>>,
}

/// More bytes than this are worth a connection of their own.
const BULK: u64 = 4 << 20;

impl Pull {
    async fn run(mut self) {
        let (mut routes, sender) = (self.net.routes.clone(), self.sender);
        let ending = loop {
            self.net.connect(sender, &[], Duration::MAX).await;
            let used = routes
                .borrow()
                .get(&sender)
                .and_then(|route| route.connection);
            // The connection to a sender that was killed or has moved can look alive beside its new one.
            let replaced = async {
                _ = routes
                    .wait_for(|now| now.get(&sender).and_then(|route| route.connection) != used)
                    .await;
            };
            tokio::select! {
                attempt = self.attempt() => match attempt {
                    Ok(ending) => break ending,
                    Err(error) => tracing::debug!(%error, "a transfer was cut"),
                },
                () = replaced => {}
            }
            sleep(TICK).await;
        };
        _ = self.events.send(Event::Over(ending)).await;
    }

    /// It may be dropped at any point: `offset` counts only what has been handed on.
    async fn attempt(&mut self) -> io::Result<Ending> {
        let opened = if self.size - self.offset > BULK {
            self.net.open_bulk(self.sender, PROTOCOL).await
        } else {
            self.net.open(self.sender, PROTOCOL).await
        };
        let mut stream = match opened {
            Err(OpenError::Unsupported(_)) => return Ok(Ending::Unsupported),
            opened => opened.map_err(io::Error::other)?,
        };
        framing::write(&mut stream, &Ask::Bytes(self.offer, self.offset)).await?;
        loop {
            let len = framing::read_len(&mut stream).await?;
            let end = match framing::read_body(&mut stream, len, MAX_FRAME).await {
                Ok(Part::Bytes(0)) => return Ok(Ending::Garbled),
                Ok(Part::Bytes(len)) if u64::from(len) > self.size - self.offset => {
                    return Ok(Ending::TooMany);
                }
                Ok(Part::Bytes(len)) => self.offset + u64::from(len),
                Ok(Part::End) if self.offset < self.size => return Ok(Ending::TooFew),
                Ok(Part::End) => return Ok(Ending::Complete),
                Ok(Part::Refused(refusal)) => return Ok(Ending::Refused(refusal)),
                Err(error) if error.kind() == ErrorKind::InvalidData => return Ok(Ending::Garbled),
                Err(error) => return Err(error),
            };
            while self.offset < end {
                self.pass_on(&mut stream, (end - self.offset).min(CHUNK as u64) as usize)
                    .await?;
            }
        }
    }

    /// Hands on `len` bytes, or as many as come in a tick, so that a slow link is not taken for a stall.
    async fn pass_on(&mut self, stream: &mut Stream, len: usize) -> io::Result<()> {
        let (mut piece, mut filled) = (self.spare.try_recv().unwrap_or_default(), 0);
        piece.resize(len, 0);
        let fill = async {
            while filled < len {
                match stream.read(&mut piece[filled..]).await? {
                    0 => return Err(io::Error::from(ErrorKind::UnexpectedEof)),
                    more => filled += more,
                }
            }
            Ok(())
        };
        let outcome = timeout(TICK, fill).await.unwrap_or(Ok(()));
        if filled > 0 {
            piece.truncate(filled);
            self.events
                .send(Event::Bytes(piece))
                .await
                .map_err(|_| ErrorKind::BrokenPipe)?;
            self.offset += filled as u64;
        }
        outcome
    }
}
