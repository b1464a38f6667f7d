//! The blocking client.

use std::{
    io::{self, BufRead, BufReader, ErrorKind, Write},
    path::PathBuf,
    time::Duration,
};

use parlor_platform::socket::{self, Stream};

use crate::{
    Call, Caller, Code, Error, Explain, NodeDir, Result, Supervisor, fail, launch,
    reasons::NodeReason,
    wire::{Build, Request, Response, SOCKET},
};

/// How long a daemon may stay silent before it is taken to be stuck.
const PATIENCE: Duration = Duration::from_secs(30);

/// How often a request is sent that no daemon has read.
const ATTEMPTS: usize = 4;

/// A blocking connection to one node's daemon. It connects on first use, and again after a restart.
pub struct Client {
    pub dir: NodeDir,
    pub caller: Caller,
    /// Unlocks the node if its daemon has to be started.
    pub passphrase_file: Option<PathBuf>,
    /// Whether to start the daemon when there is none.
    pub starts: bool,
    /// Lets another thread follow and cancel the calls.
    pub supervisor: Option<Supervisor>,
    stream: Option<BufReader<Stream>>,
}

impl Clone for Client {
    /// Another connection to the same node, as the same caller.
    fn clone(&self) -> Self {
        self.for_node(self.dir.clone())
    }
}

/// How one attempt at a call ended, if it did not fail.
enum Attempt<R> {
    Answered(Result<R>),
    /// The daemon went away before it read the request, so it is safe to send it again.
    Unread,
    /// The daemon did nothing, and is making way for a newer one.
    Upgrading,
}

impl Client {
    pub fn new(dir: NodeDir, caller: Caller) -> Self {
        Self {
            dir,
            caller,
            passphrase_file: None,
            starts: true,
            supervisor: None,
            stream: None,
        }
    }

    /// A client for another node of the same home, as the same caller.
    pub fn for_node(&self, dir: NodeDir) -> Self {
        Self {
            passphrase_file: self.passphrase_file.clone(),
            starts: self.starts,
            ..Self::new(dir, self.caller.clone())
        }
    }

    pub fn call<C: Call>(&mut self, call: &C) -> Result<C::Reply> {
        self.stream(call, |_| Ok(()))
    }

    /// Makes a call, and hands each report of progress to `on_progress`, whose error ends the call.
    pub fn stream<C: Call>(
        &mut self,
        call: &C,
        mut on_progress: impl FnMut(C::Progress) -> Result<()>,
    ) -> Result<C::Reply> {
        let request = self.request(call)?;
        let mut upgrading = false;
        for _ in 0..ATTEMPTS {
            let mut stream = self.connection(upgrading)?;
            if let Some(supervisor) = &self.supervisor {
                supervisor.begin(stream.get_ref())?;
            }
            // Too long a time to express is the same as none.
            _ = stream
                .get_ref()
                .set_read_timeout(PATIENCE.checked_add(call.waits()));
            match self.attempt::<C>(&mut stream, &request, &mut on_progress)? {
                Attempt::Unread => {}
                Attempt::Upgrading => upgrading = true,
                Attempt::Answered(result) => {
                    if let Some(supervisor) = &self.supervisor {
                        supervisor.end();
                    }
                    self.stream = Some(stream);
                    return result;
                }
            }
        }
        Err(self.broken(ErrorKind::ConnectionReset.into()))
    }

    /// Sends the request, and reads until the daemon's last line about it.
    fn attempt<C: Call>(
        &self,
        stream: &mut BufReader<Stream>,
        request: &[u8],
        on_progress: &mut impl FnMut(C::Progress) -> Result<()>,
    ) -> Result<Attempt<C::Reply>> {
        let mut line = Vec::new();
        let sent = stream.get_mut().write_all(request);
        match sent.and_then(|()| read_line(stream, &mut line)) {
            Err(error) if went_unread(&error) => return Ok(Attempt::Unread),
            first => first.map_err(|error| self.broken(error))?,
        }
        let unknown = "the daemon is of another version; start this program again";
        loop {
            let progress = match serde_json::from_slice(&line).explain(Code::Version, unknown)? {
                Response::Ok(reply) => return Ok(Attempt::Answered(Ok(reply))),
                Response::Error(error) => {
                    return Ok(Attempt::Answered(Err(error.on_node(&self.dir.name))));
                }
                Response::Upgrading => return Ok(Attempt::Upgrading),
                Response::Progress(progress) => progress,
            };
            if let Some(supervisor) = &self.supervisor {
                supervisor.report(&progress);
            }
            on_progress(progress)?;
            read_line(stream, &mut line).map_err(|error| self.broken(error))?;
        }
    }

    /// Makes a last call on this connection, and does not wait for its result.
    pub fn finish_with<C: Call>(mut self, call: &C) -> Result<()> {
        let request = self.request(call)?;
        self.connection(false)?
            .get_mut()
            .write_all(&request)
            .map_err(|error| self.broken(error))
    }

    /// Whether the daemon is running. This never starts it.
    pub fn is_running(&self) -> Result<bool> {
        Ok(connect(&self.dir)?.is_some())
    }

    /// Starts the daemon unless it is running.
    pub fn attach(&mut self, passphrase: Option<&str>) -> Result<()> {
        self.stream = Some(BufReader::new(launch::connect_or_start(&self.dir, || {
            Ok(passphrase.map(Into::into))
        })?));
        Ok(())
    }

    /// Stops the daemon, and waits until it is gone. Returns whether it was running.
    pub fn detach(&mut self) -> Result<bool> {
        let Some(stream) = connect(&self.dir)? else {
            return Ok(false);
        };
        self.stream = Some(BufReader::new(stream));
        self.call(&super::nodes::Detach)?;
        self.stream = None;
        launch::wait_for_exit(&self.dir).map(|()| true)
    }

    fn request<C: Call>(&self, call: &C) -> Result<Vec<u8>> {
        let head = Request {
            build: Build::current().clone(),
            call: C::NAME.to_owned(),
            caller: self.caller.clone(),
        };
        let lines = serde_json::to_vec(&head)
            .and_then(|head| Ok([head, serde_json::to_vec(call)?, vec![]].join(&b'\n')));
        lines.explain(Code::Usage, "cannot pass that to the daemon")
    }

    fn connection(&mut self, upgrading: bool) -> Result<BufReader<Stream>> {
        if let Some(stream) = self.stream.take() {
            return Ok(stream);
        }
        let passphrase = || {
            self.passphrase_file
                .as_deref()
                .map(launch::read_passphrase)
                .transpose()
        };
        // A daemon that is being detached answers as one that makes way for a newer does.
        let stream = if self.starts || (upgrading && !self.dir.is_detached()) {
            Some(launch::connect_or_start(&self.dir, passphrase)?)
        } else {
            connect(&self.dir)?
        };
        let Some(stream) = stream else {
            fail!(NodeReason::NotRunning {
                name: self.dir.name.clone()
            })
        };
        _ = stream.set_write_timeout(Some(PATIENCE));
        Ok(BufReader::new(stream))
    }

    fn broken(&self, error: io::Error) -> Error {
        let what = if error.kind() == ErrorKind::WouldBlock {
            "does not answer"
        } else {
            "stopped before it answered"
        };
        Code::Unreachable.error(format_args!(
            "the daemon of node `{}` {what}, so the command may or may not have taken effect. Its log is {}.",
            self.dir.name,
            self.dir.file("daemon.log").display()
        ))
    }
}

/// Replaces `line` with the next one, which must be whole.
fn read_line(stream: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<()> {
    line.clear();
    stream.read_until(b'\n', line)?;
    if line.ends_with(b"\n") {
        Ok(())
    } else {
        Err(ErrorKind::UnexpectedEof.into())
    }
}

/// The daemon went away with the request still in the socket, so it is safe to send it again.
fn went_unread(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::BrokenPipe | ErrorKind::ConnectionReset
    )
}

/// `None` if no daemon is listening.
pub(crate) fn connect(dir: &NodeDir) -> Result<Option<Stream>> {
    let error = match socket::connect(&dir.file(SOCKET)) {
        Ok(stream) => return Ok(Some(stream)),
        Err(error) => error,
    };
    if matches!(
        error.kind(),
        ErrorKind::NotFound | ErrorKind::ConnectionRefused
    ) {
        return Ok(None);
    }
    if socket::is_forbidden_by_sandbox(&error) {
        fail!(NodeReason::Sandboxed);
    }
    let reason = NodeReason::CannotReach {
        folder: dir.path().display().to_string(),
        cause: error.to_string(),
    };
    Err(Error::from(reason).unless_out_of_descriptors(&error))
}
