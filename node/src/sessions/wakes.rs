//! Automatic turns, which Parlor starts or continues with no person's prompt: how, and how often.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    io::{self, Write},
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use parlor_api::{
    Result,
    messages::MessageView,
    sessions::{Inbox, Listen, ListenReport, Moment, RoomNews, WAKE_NOTICE},
    time::Time,
};
use parlor_platform::socket::Stream;
use parlor_sync::Message;
use serde_json::json;

use super::{Session, SessionsState};
use crate::core::{Context, Node, State};

/// A message that this many automatic turns in a row led to causes no more.
pub const MAX_HOPS: u8 = 8;
/// A session has at most this many automatic turns within the window.
const MAX_TURNS: usize = 10;
const TURNS_WINDOW: Duration = Duration::from_secs(300);
/// Claude Code ignores a hook that continues one turn much more often, and would lose what it delivered.
const MAX_CONTINUATIONS: u8 = 7;
const INBOX_TIMEOUT: Duration = Duration::from_secs(1);

/// Lock its parts after the state.
#[derive(Default)]
pub struct Wakes {
    by_session: Mutex<HashMap<String, AutomaticTurns>>,
    /// The sessions whose cursors have moved since urgent messages were last checked.
    served: Mutex<HashSet<String>>,
}

/// Those of one session.
#[derive(Default)]
struct AutomaticTurns {
    /// It was sent a notice, and no hook of its has fired since.
    is_notified: bool,
    /// The machine's uptime when each began.
    recent: VecDeque<Duration>,
    /// How often its present turn was continued.
    continuations: u8,
    /// Set this to have a [`Listen`] call report a wake.
    listener: Weak<AtomicBool>,
}

#[derive(PartialEq)]
pub enum WakeOutcome {
    /// A notice is on its way, this one or an earlier.
    Notified,
    RateLimited,
    Unreachable,
}

impl AutomaticTurns {
    fn is_rate_limited(&mut self, state: &State) -> bool {
        let now = state.clock.uptime();
        self.recent
            .retain(|began| now.saturating_sub(*began) < TURNS_WINDOW);
        self.recent.len() >= MAX_TURNS
    }

    fn has_listener(&self) -> bool {
        self.listener.strong_count() > 0
    }

    /// Counts an automatic turn, which a message with `hops` caused.
    fn count(&mut self, state: &mut State, session: &mut Session, hops: u8) {
        self.recent.push_back(state.clock.uptime());
        session.hops = hops + 1;
        session.save(state);
    }
}

impl Wakes {
    pub fn of(node: &Node) -> &Self {
        &node.feature::<SessionsState>().wakes
    }

    pub fn hook_fired(&self, session: &str, moment: Moment) {
        let mut by_session = self.by_session.lock();
        let Some(turns) = by_session.get_mut(session) else {
            return;
        };
        turns.is_notified = false;
        match moment {
            Moment::Prompt | Moment::Woken => turns.continuations = 0,
            Moment::Close if !turns.has_listener() => _ = by_session.remove(session),
            _ => {}
        }
    }

    pub fn note_served(&self, session: &str) {
        self.served.lock().insert(session.to_owned());
    }

    pub fn take_served(&self) -> HashSet<String> {
        std::mem::take(&mut self.served.lock())
    }

    pub fn can_wake(&self, session: &Session) -> bool {
        session.ended.is_none() && (session.host.inbox.is_some() || self.has_listener(session))
    }

    pub fn has_listener(&self, session: &Session) -> bool {
        let by_session = self.by_session.lock();
        by_session
            .get(&session.id)
            .is_some_and(AutomaticTurns::has_listener)
    }

    /// Sends the fixed notice, for a message with fewer than [`MAX_HOPS`].
    pub fn wake(&self, state: &mut State, session: &mut Session, hops: u8) -> WakeOutcome {
        let mut by_session = self.by_session.lock();
        let turns = by_session.entry(session.id.clone()).or_default();
        if turns.is_notified {
            return WakeOutcome::Notified;
        }
        if turns.is_rate_limited(state) {
            return WakeOutcome::RateLimited;
        }
        if let Some(listener) = turns.listener.upgrade() {
            listener.store(true, Ordering::SeqCst);
            // The `Listen` call waits for a change of the state.
            state.has_changed = true;
        } else if !notify_inbox_of(session, state.clock.date()) {
            session.host.inbox = None;
            session.save(state);
            return WakeOutcome::Unreachable;
        }
        turns.is_notified = true;
        turns.count(state, session, hops);
        WakeOutcome::Notified
    }

    /// Has a session that is about to end its turn go on, if `news` is reason to. Returns whether it does.
    pub fn continue_turn(
        &self,
        state: &mut State,
        session: &mut Session,
        news: &[RoomNews],
    ) -> bool {
        let Some(hops) = hops_of_reason_to_continue(state, session, news) else {
            return false;
        };
        let mut by_session = self.by_session.lock();
        let turns = by_session.entry(session.id.clone()).or_default();
        if turns.is_rate_limited(state) || turns.continuations >= MAX_CONTINUATIONS {
            return false;
        }
        session.is_in_turn = true;
        turns.continuations += 1;
        turns.count(state, session, hops);
        true
    }

    /// Returns the flag that a wake of `session` sets, for as long as it is kept.
    fn add_listener(&self, session: &str) -> Arc<AtomicBool> {
        let is_woken = Arc::new(AtomicBool::new(false));
        let mut by_session = self.by_session.lock();
        let turns = by_session.entry(session.to_owned()).or_default();
        turns.listener = Arc::downgrade(&is_woken);
        // A notice that an earlier listener took will not start a turn now.
        turns.is_notified = false;
        is_woken
    }
}

/// The most hops among the messages that continue a turn: urgent ones, and answers to the session.
fn hops_of_reason_to_continue(state: &State, session: &Session, news: &[RoomNews]) -> Option<u8> {
    news.iter()
        .flat_map(|room| room.urgent.iter().chain(&room.addressed))
        .map(|(_, message)| message)
        .filter(|message| message.urgent || is_answer_to(state, session, message))
        .map(|message| message.hops)
        .filter(|hops| *hops < MAX_HOPS)
        .max()
}

/// Whether `message` answers a question of `session`'s. A reply to an answer does not.
fn is_answer_to(state: &State, session: &Session, message: &MessageView) -> bool {
    let Some(question) = replied_to(state, message) else {
        return false;
    };
    let is_own = question.from().is_self() && question.session == session.id;
    let is_first_answer = message.kind == "answer" && question.kind != "answer";
    is_own && (question.kind == Message::ASK || is_first_answer)
}

/// Without its text.
fn replied_to(state: &State, message: &MessageView) -> Option<MessageView> {
    let room = state.find_room(message.room)?;
    let row = state.rows(room).message(message.re?)?;
    state.view(room, &row, 0).ok()
}

/// Returns whether the session has an inbox that took the notice.
fn notify_inbox_of(session: &Session, now: Time) -> bool {
    let inbox = session.host.inbox.as_ref();
    inbox.is_some_and(|inbox| send_notice(inbox, now).is_ok())
}

fn send_notice(inbox: &Inbox, now: Time) -> io::Result<()> {
    let auth = json!({ "type": "auth", "token": inbox.token });
    // Claude Code drops a message that is the same as the one before.
    let content = format!("{WAKE_NOTICE} (Notice {})", now.0);
    let notice = json!({ "type": "user", "message": { "role": "user", "content": content } });
    let mut stream = Stream::connect(&inbox.socket)?;
    stream.set_write_timeout(Some(INBOX_TIMEOUT))?;
    stream.write_all(format!("{auth}\n{notice}\n").as_bytes())
}

pub fn listen(cx: &Context, Listen: Listen) -> Result<()> {
    let is_woken = Wakes::of(&cx.node).add_listener(&cx.caller.session);
    cx.progress::<Listen>(ListenReport::Listening)?;
    loop {
        cx.wait(Duration::MAX, |_| {
            is_woken.swap(false, Ordering::SeqCst).then_some(())
        })?;
        cx.progress::<Listen>(ListenReport::Wake)?;
    }
}
