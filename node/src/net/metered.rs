//! Counts the streams that a peer opens on a connection, whatever their protocol.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use libp2p::{
    PeerId,
    core::muxing::{StreamMuxer, StreamMuxerBox, StreamMuxerEvent, StreamMuxerExt, SubstreamBox},
};

use super::{Budget, gate::KnownPeers};

/// Enough to identify itself, open a circuit and show a ticket. One more ends the connection.
const STRANGER_STREAMS: u32 = 32;
/// A member's streams beyond these are reset.
const STREAMS_AT_ONCE: f64 = 2000.0;
const STREAMS_PER_SECOND: f64 = 1000.0;

pub struct Metered {
    inner: StreamMuxerBox,
    peer: PeerId,
    known: KnownPeers,
    opened_as_stranger: u32,
    budget: Budget,
}

impl Metered {
    pub fn wrap(inner: StreamMuxerBox, peer: PeerId, known: KnownPeers) -> StreamMuxerBox {
        let budget = Budget::new(STREAMS_AT_ONCE, STREAMS_PER_SECOND);
        StreamMuxerBox::new(Self {
            inner,
            peer,
            known,
            opened_as_stranger: 0,
            budget,
        })
    }
}

impl StreamMuxer for Metered {
    type Substream = SubstreamBox;
    type Error = io::Error;

    fn poll_inbound(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<SubstreamBox>> {
        let stream = ready!(self.inner.poll_inbound_unpin(cx))?;
        if !self.known.contains(&self.peer) {
            self.opened_as_stranger += 1;
        }
        if self.opened_as_stranger > STRANGER_STREAMS {
            Poll::Ready(Err(io::Error::other("a stranger opened too many streams")))
        } else if self.budget.take_one() {
            Poll::Ready(Ok(stream))
        } else {
            cx.waker().wake_by_ref();
            Poll::Pending
        }
    }

    fn poll_outbound(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<SubstreamBox>> {
        self.inner.poll_outbound_unpin(cx)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.inner.poll_close_unpin(cx)
    }

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<StreamMuxerEvent>> {
        self.inner.poll_unpin(cx)
    }
}
