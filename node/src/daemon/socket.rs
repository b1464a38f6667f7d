//! The node's socket: a thread for each connection, which answers its calls one after another.

use std::{
    cell::OnceCell,
    io::{self, BufRead, BufReader, Read, Write},
    net::Shutdown,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

use parlor_api::{
    Call, Code, Explain, Result,
    nodes::Detach,
    wire::{Build, MAX_REQUEST, Request, Response, SOCKET},
};
use parlor_platform::socket::{self, Stream, wait_for_hang_up};

use super::{access, lifecycle, peer::identify_peer, pinned};
use crate::core::{Connection, Context, Node, Routes};

/// The response that has a client ask again, of the next daemon.
const ASK_AGAIN: Response<(), ()> = Response::Upgrading;

struct Socket {
    node: Arc<Node>,
    stream: Arc<Stream>,
    /// Set up by the first call that waits.
    hung_up: OnceCell<Arc<AtomicBool>>,
}

/// Listens for as long as the process lives.
pub fn start(node: Arc<Node>, routes: Arc<Routes>) -> Result<()> {
    // Only the daemon that holds the lock gets here, so a socket in the way is a dead one's.
    _ = std::fs::remove_file(node.dir.file(SOCKET));
    let listener = socket::listen(&node.dir.file(SOCKET))
        .explain(Code::Failed, "cannot listen in PARLOR_HOME")?;
    thread::spawn(move || {
        for stream in listener.incoming() {
            let node = node.clone();
            let routes = routes.clone();
            let serving = stream.and_then(|stream| {
                thread::Builder::new().spawn(move || serve(node, &routes, stream))
            });
            if let Err(error) = serving {
                tracing::warn!(%error, "cannot take a connection");
                thread::sleep(Duration::from_millis(100));
            }
        }
    });
    Ok(())
}

fn serve(node: Arc<Node>, routes: &Routes, stream: Stream) -> io::Result<()> {
    let (stream, peer) = identify_peer(&node.runtime, stream)?;
    let stream = Arc::new(stream);
    let socket = Socket {
        node: node.clone(),
        stream: stream.clone(),
        hung_up: OnceCell::new(),
    };
    let mut cx = Context::new(node.clone(), peer, socket);
    let mut reader = BufReader::new(&*stream);
    let mut unfinished = None;
    loop {
        let head = read_line(&mut reader)?;
        let arguments = read_line(&mut reader)?;
        let request: Request =
            match serde_json::from_slice(&head).explain(Code::Usage, "the request is malformed") {
                Ok(request) => request,
                Err(error) => return cx.respond(&Response::<(), ()>::Error(error)),
            };
        make_way_if_due(&cx, &request);
        let Some(under_way) = unfinished.take().or_else(|| node.begin_call()) else {
            return cx.respond(&ASK_AGAIN);
        };
        match access::answer(&mut cx, routes, request.caller, &request.call, &arguments) {
            Ok(reply) => cx.respond_with(reply)?,
            Err(error) => cx.respond(&Response::<(), ()>::Error(error))?,
        }
        // So that a daemon which is ending still hears that a hook has printed its messages.
        unfinished = cx.held.borrow().is_some().then_some(under_way);
    }
}

fn read_line(reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    reader.take(MAX_REQUEST).read_until(b'\n', &mut line)?;
    if line.ends_with(b"\n") {
        Ok(line)
    } else {
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}

/// Does not return if the node's folder has moved, or if the request comes from a newer program.
fn make_way_if_due(cx: &Context, request: &Request) {
    pinned::exit_if_moved(|| _ = cx.respond(&ASK_AGAIN));
    if request.call != Detach::NAME
        && request.build.supersedes(Build::current())
        && lifecycle::yields_to(&cx.node, &request.build)
    {
        _ = std::fs::remove_file(cx.node.dir.file(SOCKET));
        _ = cx.respond(&ASK_AGAIN);
        lifecycle::upgrade(&cx.node, &request.build);
    }
}

impl Connection for Socket {
    fn send(&self, mut response: Vec<u8>) -> io::Result<()> {
        response.push(b'\n');
        (&*self.stream).write_all(&response)
    }

    fn is_closed(&self) -> bool {
        self.hung_up
            .get_or_init(|| self.watch())
            .load(Ordering::SeqCst)
    }
}

impl Socket {
    /// The thread ends with the connection.
    fn watch(&self) -> Arc<AtomicBool> {
        let hung_up = Arc::new(AtomicBool::new(false));
        let flag = hung_up.clone();
        let stream = self.stream.clone();
        let node = self.node.clone();
        thread::spawn(move || {
            wait_for_hang_up(&stream);
            flag.store(true, Ordering::SeqCst);
            node.notify_waiters();
        });
        hung_up
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        _ = self.stream.shutdown(Shutdown::Both);
    }
}
