//! Fewer system calls on a busy TCP connection. Left alone, TLS reads 4 KiB at a time, and yamux
//! has each frame's header and each 16 KiB written and flushed on their own.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use futures::{
    AsyncRead, AsyncWrite,
    io::{BufReader, BufWriter},
};

const READ: usize = 64 * 1024;
const WRITE: usize = 128 * 1024;
/// A write this long is a full frame, so more are likely to follow at once.
const FULL_FRAME: usize = 16 * 1024;

pub struct Batched<S> {
    inner: BufReader<BufWriter<S>>,
    streaming: bool,
}

impl<S: AsyncRead + AsyncWrite> Batched<S> {
    pub fn new(socket: S) -> Self {
        let inner = BufReader::with_capacity(READ, BufWriter::with_capacity(WRITE, socket));
        Self {
            inner,
            streaming: false,
        }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Batched<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        into: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.inner).poll_read(cx, into)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Batched<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = ready!(Pin::new(&mut self.inner).poll_write(cx, bytes))?;
        self.streaming = written >= FULL_FRAME;
        Poll::Ready(Ok(written))
    }

    /// After a full frame it yields once, so that the frames that are queued go out in the same
    /// call.
    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if std::mem::take(&mut self.streaming) {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        Pin::new(&mut self.inner).poll_flush(cx)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.inner).poll_close(cx)
    }
}
