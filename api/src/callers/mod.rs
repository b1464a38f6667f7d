//! Who a caller is. What a request says of that is checked against the process that sent it.
//!
//! When a real harness runs its hook, its process gets a *mark* in the home, which names its node and its
//! sessions. So does a spawned agent's process. Whatever descends from a marked process acts only as that
//! node, and as one of those sessions. The daemon checks this for the peer of its socket. A command
//! checks it for itself too, for what passes through no daemon.

mod marks;
mod programs;

use marks::{ProcessKind, ProcessMark};
use parlor_platform::process::Process;

use crate::{Caller, Code, Explain, Home, NodeDir, Result, fail, sessions::Moment, text};

/// What a process may act as, since it descends from a marked one.
pub struct Confinement {
    /// The outermost mark's. A harness that an agent starts gets no other node than that agent's.
    node: String,
    nearest: ProcessMark,
    is_nested: bool,
}

impl Confinement {
    /// `None` for a process that descends from none that this home has marked.
    pub fn of(home: &Home, pid: u32) -> Option<Self> {
        let marks = ProcessMark::all(home);
        let mut above = marks_above(&marks, pid);
        // A harness's background server can outlive the agent that started it, and then serves a person.
        while above
            .last()
            .is_some_and(|mark| mark.kind == ProcessKind::Nested)
        {
            above.pop();
        }
        Some(Self {
            node: above.last()?.node.clone(),
            nearest: (*above.first()?).clone(),
            is_nested: above.len() > 1,
        })
    }

    pub fn node(&self) -> &str {
        &self.node
    }

    /// The nearest marked process.
    pub fn process(&self) -> Process {
        self.nearest.process
    }

    /// Whether the nearest harness has its node from the agent that started it, whatever its settings say.
    pub fn is_nested(&self) -> bool {
        self.is_nested
    }

    /// Whether the nearest marked process runs this session.
    pub fn runs(&self, session: &str) -> bool {
        self.nearest.has_session(session)
    }

    /// It is an error unless the confined process may call `dir`'s daemon as `caller`.
    pub fn admit(&self, dir: &NodeDir, caller: &Caller) -> Result<()> {
        if !caller.agent {
            return Err(crate::operator_only());
        }
        self.require_node(&dir.name)?;
        if !self.runs(&caller.session) {
            fail!(
                Forbidden,
                "session {} is not one that this agent's harness runs. Name no session, to act as your own.",
                text::quote_within(&caller.session, 200).0
            );
        }
        Ok(())
    }

    pub fn require_node(&self, asked: &str) -> Result<()> {
        if asked != self.node {
            fail!(
                Operator,
                "this session acts as node `{}` for as long as its harness runs, and only the operator may act \
                 as another.",
                self.node
            );
        }
        Ok(())
    }
}

/// The marks of a process's ancestors, nearest first, as far up as they confine it.
fn marks_above(marks: &[ProcessMark], pid: u32) -> Vec<&ProcessMark> {
    let Some(oldest) = marks.iter().map(|mark| mark.process.birth).min() else {
        return Vec::new();
    };
    // A process that is older than every marked one has no mark, and neither have its ancestors.
    let lineage: Vec<Process> = Process::lineage(pid)
        .take_while(|process| process.birth >= oldest)
        .collect();
    let mut above = Vec::new();
    let mut depth_of_last_mark = 0;
    for (depth, process) in lineage.iter().enumerate().skip(1) {
        let Some(mark) = marks.iter().find(|mark| mark.process == *process) else {
            continue;
        };
        if is_parlors_own(mark, &lineage[depth_of_last_mark..depth]) {
            break;
        }
        above.push(mark);
        depth_of_last_mark = depth;
    }
    above
}

/// Whether the processes just `below` a marked one lead to a background process of Parlor's, which acts
/// for itself: a daemon that some command happened to start, or an overseer's child.
fn is_parlors_own(mark: &ProcessMark, below: &[Process]) -> bool {
    let is_child_agent =
        mark.kind == ProcessKind::Spawned && below.last().is_some_and(programs::is_spawned_agent);
    is_child_agent || below.iter().any(programs::is_daemon)
}

/// A run of `parlor agent hook`, and who is behind it.
pub struct Hook {
    /// The real harness that ran it. `None` if a person, an agent or a script did.
    harness: Option<Process>,
    confinement: Option<Confinement>,
}

impl Hook {
    /// The hook for the harness called `harness` that runs as process `pid`.
    pub fn of(home: &Home, pid: u32, harness: &str) -> Self {
        Self {
            harness: programs::harness_behind_hook(pid, harness),
            confinement: Confinement::of(home, pid),
        }
    }

    /// For a hook whose event came from a file, which is no harness's way. A shell that makes way for its
    /// last command leaves no other sign that an agent ran it.
    pub fn note_event_from_file(&mut self) {
        if self.confinement.as_ref().map(Confinement::process) == self.harness {
            self.harness = None;
        }
    }

    /// Whether an agent ran it by hand, so that its event is only that agent's word.
    pub fn is_run_by_agent(&self) -> bool {
        self.harness.is_none() && self.confinement.is_some()
    }

    /// The node of the agent that started its harness, if one did.
    pub fn inherited_node(&self) -> Option<&str> {
        let harness = self.harness?;
        let confinement = self.confinement.as_ref()?;
        let was_started_by_agent = confinement.is_nested() || confinement.process() != harness;
        was_started_by_agent.then(|| confinement.node())
    }

    /// It is an error unless it may call `dir`'s daemon as `caller`. Only a harness can open a session.
    pub fn admit(&self, dir: &NodeDir, caller: &Caller) -> Result<()> {
        match &self.confinement {
            None => Ok(()),
            Some(confinement) if self.harness.is_some() => confinement.require_node(&dir.name),
            Some(confinement) => confinement.admit(dir, caller),
        }
    }

    /// Marks its harness as running `session`, or as having closed it. On a full disk it marks nothing.
    pub fn mark(&self, dir: &NodeDir, session: &str, moment: Moment) {
        let Some(harness) = self.harness else { return };
        let mark = match &self.confinement {
            Some(confinement) if confinement.process() == harness => confinement.nearest.clone(),
            Some(_) => ProcessMark::new(dir, harness, ProcessKind::Nested),
            None => ProcessMark::new(dir, harness, ProcessKind::Harness),
        };
        if moment == Moment::Close {
            mark.remove_session(session);
        } else if let Err(error) = mark.add_session(session) {
            tracing::warn!(%error, "cannot mark a harness");
        }
    }
}

/// Confines whatever this process starts to `session`, which is a spawned agent's.
pub fn mark_spawned_agent(dir: &NodeDir, session: &str) -> Result<()> {
    let Some(process) = Process::current() else {
        return Ok(());
    };
    let marked = ProcessMark::new(dir, process, ProcessKind::Spawned).add_session(session);
    marked.explain(Code::Storage, "cannot mark the agent's process")
}
