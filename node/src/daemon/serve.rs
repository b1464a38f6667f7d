//! The node's socket: a thread for each connection, which answers its calls one after another.

use std::{
    any::Any,
    cell::{OnceCell, RefCell},
    io::{self, BufRead, BufReader, Read, Write},
    net::Shutdown,
    os::unix::net::{UnixListener, UnixStream},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::Errno,
};

use super::Routes;
use crate::{
    Code, Explain, Result,
    api::{
        Call, Caller,
        claims::Guard,
        nodes::Detach,
        sessions::{Commit, Fetch},
        wire::{Build, MAX_REQUEST, Request, Response, SOCKET, at_socket},
    },
    callers::{Confinement, identify_peer},
    fail,
    node::Node,
    pinned,
    state::State,
};

/// What a call is answered with, besides its arguments.
pub struct Context {
    pub node: Arc<Node>,
    pub caller: Caller,
    /// The id of the process that connected, if it can be seen from here.
    pub peer: Option<u32>,
    /// Something that a call leaves for the next on this connection, or until the connection ends.
    pub held: RefCell<Option<Box<dyn Any>>>,
    stream: Arc<UnixStream>,
    hung_up: OnceCell<Arc<AtomicBool>>,
}

pub fn start(node: &Arc<Node>, routes: Routes) -> Result<()> {
    // Only the daemon that holds the lock gets here, so a socket in the way is a dead one's.
    _ = std::fs::remove_file(node.dir.file(SOCKET));
    let listener =
        at_socket(&node.dir, UnixListener::bind).explain(Code::Failed, "cannot listen in PARLOR_HOME")?;
    let (node, routes) = (node.clone(), Arc::new(routes));
    thread::spawn(move || {
        for stream in listener.incoming() {
            let (node, routes) = (node.clone(), routes.clone());
            let serving =
                stream.and_then(|stream| thread::Builder::new().spawn(move || serve(node, &routes, stream)));
            if let Err(error) = serving {
                tracing::warn!(%error, "cannot take a connection");
                thread::sleep(Duration::from_millis(100));
            }
        }
    });
    Ok(())
}

fn serve(node: Arc<Node>, routes: &Routes, stream: UnixStream) -> io::Result<()> {
    let (stream, peer) = identify_peer(&node.runtime, stream)?;
    let stream = Arc::new(stream);
    let (held, hung_up) = Default::default();
    let mut cx = Context {
        node: node.clone(),
        caller: Caller::terminal(),
        peer,
        held,
        stream: stream.clone(),
        hung_up,
    };
    let mut reader = BufReader::new(&*stream);
    let mut line = || {
        let mut line = Vec::new();
        reader.by_ref().take(MAX_REQUEST).read_until(b'\n', &mut line)?;
        if line.ends_with(b"\n") { Ok(line) } else { Err(io::Error::from(io::ErrorKind::UnexpectedEof)) }
    };
    let mut unfinished = None;
    loop {
        let (head, arguments) = (line()?, line()?);
        let request: Request =
            match serde_json::from_slice(&head).explain(Code::Usage, "the request is malformed") {
                Ok(request) => request,
                Err(error) => return cx.send(&Response::<(), ()>::Error(error)),
            };
        pinned::exit_if_moved(|| _ = cx.send(&Response::<(), ()>::Upgrading));
        if request.call != Detach::NAME
            && request.build.supersedes(Build::current())
            && node.lifecycle.yields_to(&node, &request.build)
        {
            _ = std::fs::remove_file(node.dir.file(SOCKET));
            _ = cx.send(&Response::<(), ()>::Upgrading);
            node.lifecycle.upgrade(&node, &request.build);
        }
        let Some(under_way) = unfinished.take().or_else(|| node.lifecycle.admit()) else {
            return cx.send(&Response::<(), ()>::Upgrading);
        };
        cx.caller = request.caller;
        match cx.check_caller(&request.call).and_then(|()| routes.answer(&cx, &request.call, &arguments)) {
            Ok(reply) => cx.send_line(reply)?,
            Err(error) => cx.send(&Response::<(), ()>::Error(error))?,
        }
        // So that a daemon which is ending still hears that a hook has printed its messages.
        unfinished = cx.held.borrow().is_some().then_some(under_way);
    }
}

impl Context {
    /// Reports progress on a call of type `C`. An error means that the caller has gone.
    pub fn progress<C: Call>(&self, progress: C::Progress) -> Result<()> {
        self.send(&Response::<(), _>::Progress(progress)).explain(Code::Failed, "the caller has gone")
    }

    /// As [`Node::wait`], for at most `limit`. It is an error if the caller goes or the daemon ends.
    pub fn wait<T>(&self, limit: Duration, mut ready: impl FnMut(&State) -> Option<T>) -> Result<Option<T>> {
        let outcome = self.node.wait(Instant::now().checked_add(limit), |state| match ready(state) {
            None if self.is_abandoned() => Some(None),
            answer => answer.map(Some),
        });
        match outcome {
            Some(None) => {
                fail!(Unreachable, "the daemon stopped while the command was waiting. Run it again.")
            }
            answer => Ok(answer.flatten()),
        }
    }

    /// Whether the caller has gone or the daemon is ending.
    pub fn is_abandoned(&self) -> bool {
        self.node.lifecycle.is_ending() || self.hung_up.get_or_init(|| self.watch()).load(Ordering::SeqCst)
    }

    pub fn require_operator(&self) -> Result<()> {
        if self.caller.agent { Err(crate::api::operator_only()) } else { Ok(()) }
    }

    /// It is an error unless the process that connected may make `call` as the caller that it names.
    fn check_caller(&self, call: &str) -> Result<()> {
        self.caller.check()?;
        let is_exempt = match call {
            // A hook may open a session, so its fetch has a check of its own, which covers the commit after it.
            Fetch::NAME => true,
            Commit::NAME => self.held.borrow().is_some(),
            // A commit is checked by the node that the guard was installed with, whoever makes it.
            Guard::NAME => true,
            _ => false,
        };
        if is_exempt {
            return Ok(());
        }
        let dir = &self.node.dir;
        match self.peer.and_then(|pid| Confinement::of(&dir.home, pid)) {
            Some(confinement) => confinement.admit(dir, &self.caller),
            None => Ok(()),
        }
    }

    /// The thread ends with the connection.
    fn watch(&self) -> Arc<AtomicBool> {
        let hung_up = Arc::new(AtomicBool::new(false));
        let (flag, stream, node) = (hung_up.clone(), self.stream.clone(), self.node.clone());
        thread::spawn(move || {
            wait_for_hang_up(&stream);
            flag.store(true, Ordering::SeqCst);
            node.stir();
        });
        hung_up
    }

    fn send(&self, response: &impl serde::Serialize) -> io::Result<()> {
        self.send_line(serde_json::to_vec(response)?)
    }

    fn send_line(&self, mut line: Vec<u8>) -> io::Result<()> {
        line.push(b'\n');
        (&*self.stream).write_all(&line)
    }
}

/// Returns once either end has closed the connection.
fn wait_for_hang_up(stream: &UnixStream) {
    // On macOS any data that arrives uses up a `poll`'s watch, so there a new one is set up each second.
    let renewal = Timespec { tv_sec: 1, tv_nsec: 0 };
    let timeout = if cfg!(target_os = "linux") { None } else { Some(&renewal) };
    while matches!(poll(&mut [PollFd::new(stream, PollFlags::HUP)], timeout), Ok(0) | Err(Errno::INTR)) {}
}

impl Drop for Context {
    fn drop(&mut self) {
        _ = self.stream.shutdown(Shutdown::Both);
    }
}
