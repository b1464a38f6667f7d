//! A tool's call while it runs: its progress, its cancellation, and what becomes of one that takes too long.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use parlor_api::{
    Code, Explain, Result, Supervisor,
    files::{Phase, Progress},
};
use rmcp::{
    RoleServer,
    model::{JsonObject, ProgressNotificationParam},
    service::RequestContext,
};
use tokio::{task::JoinHandle, time::sleep};

const REPORT_EVERY: Duration = Duration::from_secs(2);
/// How long the result of an overdue call waits to be collected.
const KEEP_OVERDUE: Duration = Duration::from_secs(600);

/// Two requests that are equal ask for the same thing.
#[derive(Clone, PartialEq)]
pub struct Request {
    pub node: String,
    pub session: String,
    pub tool: String,
    pub arguments: JsonObject,
}

pub struct RunningCall {
    work: JoinHandle<Result<String>>,
    supervisor: Supervisor,
    started: Instant,
}

pub enum Outcome {
    Finished(Result<String>),
    Cancelled,
    Overdue,
}

impl RunningCall {
    pub fn start(work: impl FnOnce(Supervisor) -> Result<String> + Send + 'static) -> Self {
        let supervisor = Supervisor::default();
        let for_work = supervisor.clone();
        let work = tokio::task::spawn_blocking(move || work(for_work));
        Self {
            work,
            supervisor,
            started: Instant::now(),
        }
    }

    /// Waits for at most `limit`, and reports progress meanwhile.
    pub async fn follow(
        &mut self,
        context: &RequestContext<RoleServer>,
        limit: Duration,
    ) -> Outcome {
        let mut overdue = std::pin::pin!(sleep(limit));
        loop {
            tokio::select! {
                biased;
                ended = &mut self.work => {
                    return Outcome::Finished(ended.explain(Code::Failed, "the tool failed").flatten());
                }
                () = context.ct.cancelled() => return Outcome::Cancelled,
                () = &mut overdue => return Outcome::Overdue,
                () = sleep(REPORT_EVERY) => self.report(context).await,
            }
        }
    }

    pub fn cancel(self) {
        self.supervisor.cancel();
    }

    /// What it is doing, in a few words.
    pub fn activity(&self) -> String {
        let Some(Progress { phase, done, total }) = self.supervisor.progress() else {
            return "waiting for an answer".to_owned();
        };
        let doing = match phase {
            Phase::Waiting => return "waiting for the sender".to_owned(),
            Phase::Copying => "copying",
            Phase::Delivering => "delivering",
            Phase::Checking => "checking",
            Phase::Fetching => "fetching",
            Phase::Unpacking => "unpacking",
        };
        format!("{doing}, at {done} of {total} bytes")
    }

    /// MCP wants a number that always grows. Bytes start again in each phase, so it is the seconds spent.
    async fn report(&self, context: &RequestContext<RoleServer>) {
        let Some(token) = context.meta.get_progress_token() else {
            return;
        };
        let progress = ProgressNotificationParam::new(token, self.started.elapsed().as_secs_f64());
        _ = context
            .peer
            .notify_progress(progress.with_message(self.activity()))
            .await;
    }
}

/// Calls that go on after their request was answered, until the same request collects the result.
#[derive(Default)]
pub struct OverdueCalls(Mutex<Vec<OverdueCall>>);

struct OverdueCall {
    request: Request,
    call: RunningCall,
    since: Instant,
}

impl OverdueCalls {
    pub fn keep(&self, request: Request, call: RunningCall) {
        self.current().push(OverdueCall {
            request,
            call,
            since: Instant::now(),
        });
    }

    pub fn take(&self, request: &Request) -> Option<RunningCall> {
        let mut calls = self.current();
        let at = calls
            .iter()
            .position(|overdue| overdue.request == *request)?;
        Some(calls.remove(at).call)
    }

    fn current(&self) -> MutexGuard<'_, Vec<OverdueCall>> {
        let mut calls = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        calls.retain(|overdue| {
            !overdue.call.work.is_finished() || overdue.since.elapsed() < KEEP_OVERDUE
        });
        calls
    }
}
