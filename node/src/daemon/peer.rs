//! The process at the other end of a connection.

use std::io;

use parlor_platform::socket::Stream;
use tokio::runtime::Handle;

/// Its id is `None` if it cannot be seen from here, as from inside a container. Of our libraries
/// only tokio asks for it on every system, so the stream passes through its hands.
pub fn identify_peer(runtime: &Handle, stream: Stream) -> io::Result<(Stream, Option<u32>)> {
    let _inside = runtime.enter();
    stream.set_nonblocking(true)?;
    let stream = tokio::net::UnixStream::from_std(stream)?;
    let pid = stream
        .peer_cred()?
        .pid()
        .and_then(|pid| u32::try_from(pid).ok());
    let stream = stream.into_std()?;
    stream.set_nonblocking(false)?;
    Ok((stream, pid.filter(|pid| *pid != 0)))
}
