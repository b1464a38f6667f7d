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
    ByteConsumer,
    disk::bytes,
    offers::RoomOffer,
    progress::{ProgressReporter, TICK},
    sealed::CHUNK,
    wire::{MAX_FRAME, OfferId, PROTOCOL, Part, Refusal, Request},
};
use crate::{
    core::Node,
    net::{Net, OpenError, Stream, framing},
};

const BUFFERED_PIECES: usize = 4;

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
    offer: &RoomOffer,
    mut offset: u64,
    patience: Duration,
    reporter: &ProgressReporter,
    consume: ByteConsumer,
) -> Result<()> {
    let (events, mut arrived) = mpsc::channel(BUFFERED_PIECES);
    let (used, spare) = mpsc::unbounded_channel();
    let reader = StreamReader {
        net: node.net.clone(),
        sender: offer.author,
        offer: offer.id,
        offset,
        size: offer.file.size,
        events,
        spare,
    };
    // The task ends when this is dropped.
    let mut task = JoinSet::new();
    task.spawn_on(reader.run(), &node.runtime);

    let mut last_heard = Instant::now();
    loop {
        let next = async { timeout(TICK, arrived.recv()).await };
        match node.runtime.block_on(next) {
            Ok(Some(Event::Bytes(piece))) => {
                consume(&piece)?;
                offset += piece.len() as u64;
                last_heard = Instant::now();
                _ = used.send(piece);
            }
            Ok(Some(Event::Over(ending))) => return conclude(ending, offer, offset),
            Err(_) if last_heard.elapsed() < patience => {
                reporter.at(phase_in_a_pause(node, offer, last_heard), offset)?;
            }
            Ok(None) | Err(_) => return Err(silence(node, offer, offset, patience)),
        }
    }
}

/// A short pause of a connected sender still counts as fetching.
fn phase_in_a_pause(node: &Node, offer: &RoomOffer, last_heard: Instant) -> Phase {
    let is_connected = node.net.reach(&offer.author).path.is_some();
    if is_connected && last_heard.elapsed() < 10 * TICK {
        Phase::Fetching
    } else {
        Phase::Waiting
    }
}

fn conclude(ending: Ending, offer: &RoomOffer, done: u64) -> Result<()> {
    let who = offer.sender();
    let size = offer.file.size;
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

fn silence(node: &Node, offer: &RoomOffer, done: u64, patience: Duration) -> Error {
    let who = offer.sender();
    let waited = roughly(patience);
    let what = if node.net.reach(&offer.author).path.is_some() {
        // The connection to a sender that has just gone can look alive for a while.
        format!("{who} has stalled or is away: nothing of {offer} came for {waited}. Try again")
    } else {
        format!(
            "{who} is away, and only the sender serves {offer}; waited {waited}. Try again once it is online"
        )
    };
    let progress = format!(
        ": that goes on from {} of {}",
        bytes(done),
        bytes(offer.file.size)
    );
    Code::Timeout.error(format_args!(
        "{what}{}.",
        if done > 0 { &progress } else { "" }
    ))
}

struct StreamReader {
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

impl StreamReader {
    async fn run(mut self) {
        let mut routes = self.net.routes.clone();
        let sender = self.sender;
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
        framing::write(&mut stream, &Request::Bytes(self.offer, self.offset)).await?;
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
        let mut piece = self.spare.try_recv().unwrap_or_default();
        let mut filled = 0;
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
