use std::{
    io::{self, BufRead, BufReader, ErrorKind, Write},
    os::unix::net::UnixStream,
    path::PathBuf,
    time::Duration,
};

use crate::{
    Call, Caller, Code, Error, Explain, NodeDir, Result, Supervisor, fail, launch,
    wire::{Build, Request, Response, at_socket},
};

/// How long a daemon may stay silent before it is taken to be stuck.
const PATIENCE: Duration = Duration::from_secs(30);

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
    stream: Option<BufReader<UnixStream>>,
}

impl Clone for Client {
    /// Another connection to the same node, as the same caller.
    fn clone(&self) -> Self {
        let (passphrase_file, starts) = (self.passphrase_file.clone(), self.starts);
        Self {
            passphrase_file,
            starts,
            ..Self::new(self.dir.clone(), self.caller.clone())
        }
    }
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
        let (mut line, mut upgrading) = (Vec::new(), false);
        for _attempt in 0..4 {
            let mut stream = self.connection(upgrading)?;
            if let Some(supervisor) = &self.supervisor {
                supervisor.begin(stream.get_ref())?;
            }
            // Too long a time to express is the same as none.
            _ = stream
                .get_ref()
                .set_read_timeout(PATIENCE.checked_add(call.waits()));
            match stream.get_mut().write_all(&request) {
                Err(error) if went_unread(&error) => continue,
                written => written.map_err(|error| self.broken(error))?,
            }
            for first in std::iter::successors(Some(true), |_| Some(false)) {
                line.clear();
                match stream.read_until(b'\n', &mut line) {
                    Err(error) if first && went_unread(&error) => break,
                    Err(error) => return Err(self.broken(error)),
                    Ok(_) if !line.ends_with(b"\n") => {
                        return Err(self.broken(ErrorKind::UnexpectedEof.into()));
                    }
                    Ok(_) => {}
                }
                let unknown = "the daemon is of another version; start this program again";
                let result = match serde_json::from_slice(&line).explain(Code::Version, unknown)? {
                    Response::Ok(reply) => Ok(reply),
                    Response::Error(error) => Err(error.on_node(&self.dir.name)),
                    Response::Progress(progress) => {
                        if let Some(supervisor) = &self.supervisor {
                            supervisor.report(&progress);
                        }
                        on_progress(progress)?;
                        continue;
                    }
                    Response::Upgrading => {
                        upgrading = true;
                        break;
                    }
                };
                if let Some(supervisor) = &self.supervisor {
                    supervisor.end();
                }
                self.stream = Some(stream);
                return result;
            }
        }
        Err(self.broken(ErrorKind::ConnectionReset.into()))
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

    fn connection(&mut self, upgrading: bool) -> Result<BufReader<UnixStream>> {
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
            fail!(
                Unreachable,
                "node `{}` is not running. Start it with `{} node attach`.",
                self.dir.name,
                self.dir.command()
            )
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

/// The daemon went away with the request still in the socket, so it is safe to send it again.
fn went_unread(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::BrokenPipe | ErrorKind::ConnectionReset
    )
}

/// `None` if no daemon is listening.
pub(crate) fn connect(dir: &NodeDir) -> Result<Option<UnixStream>> {
    match at_socket(dir, UnixStream::connect) {
        Ok(stream) => Ok(Some(stream)),
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::NotFound | ErrorKind::ConnectionRefused
            ) =>
        {
            Ok(None)
        }
        Err(error) if error.raw_os_error() == Some(rustix::io::Errno::PERM.raw_os_error()) => {
            fail!(
                Sandbox,
                "a sandbox forbids this command to reach the node's socket. Use Parlor's MCP tools, which run \
             outside it, or have the operator exempt `parlor` from the sandbox."
            )
        }
        Err(error) => Err(Code::Unreachable.error_from(
            &error,
            format_args!(
                "cannot reach the node in {}: {error}. Check PARLOR_HOME.",
                dir.path().display()
            ),
        )),
    }
}
