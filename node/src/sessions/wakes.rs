//! The turns that Parlor starts or continues with no person's prompt: how, and how often.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    io::{self, Write},
    os::unix::net::UnixStream,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use parlor_api::{
    Result,
    messages::MessageView,
    sessions::{Heard, Inbox, Listen, Moment, RoomNews, WAKE_NOTICE},
    time::Time,
};
use parlor_sync::Message;
use serde_json::json;

use super::{Session, SessionsState};
use crate::core::{Context, State};

/// A message that this many automatic turns in a row led to causes no more.
pub const HOP_BUDGET: u8 = 8;
/// A session has at most so many automatic turns in so long.
const RATE: (usize, Duration) = (10, Duration::from_secs(300));
/// Claude Code ignores a hook that continues one turn much more often, and would lose what it delivered.
const MAX_CONTINUED: u8 = 7;
const INBOX_TIME: Duration = Duration::from_secs(1);

/// Lock its parts after the state.
#[derive(Default)]
pub struct Wakes {
    /// By session.
    records: Mutex<HashMap<String, Record>>,
    /// The sessions whose cursors have moved since urgent messages were last looked at.
    served: Mutex<HashSet<String>>,
}

#[derive(Default)]
struct Record {
    /// It was sent a notice, and no hook of its has fired since.
    outstanding: bool,
    recent: VecDeque<Instant>,
    /// How often its present turn was continued.
    continued: u8,
    /// Set to have a [`Listen`] call report a wake.
    listener: Weak<AtomicBool>,
}

pub enum Attempt {
    /// A notice is on its way, this one or an earlier.
    Notified,
    /// The session has had its share for now.
    Capped,
    Unreachable,
}

impl Record {
    fn is_capped(&mut self) -> bool {
        self.recent.retain(|turn| turn.elapsed() < RATE.1);
        self.recent.len() >= RATE.0
    }

    /// Counts an automatic turn, which a message with `hops` caused.
    fn charge(&mut self, state: &mut State, session: &mut Session, hops: u8) {
        self.recent.push_back(Instant::now());
        session.hops = hops + 1;
        session.save(state);
    }
}

impl Wakes {
    pub fn hook_fired(&self, session: &str, moment: Moment) {
        let mut records = self.records.lock();
        match records.get_mut(session) {
            Some(record) if moment == Moment::Close && record.listener.strong_count() == 0 => {
                records.remove(session);
            }
            Some(record) => {
                record.outstanding = false;
                if matches!(moment, Moment::Prompt | Moment::Woken) {
                    record.continued = 0;
                }
            }
            None => {}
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
        self.records
            .lock()
            .get(&session.id)
            .is_some_and(|record| record.listener.strong_count() > 0)
    }

    /// Sends the fixed notice, for a message whose `hops` are within the budget.
    pub fn wake(&self, state: &mut State, session: &mut Session, hops: u8) -> Attempt {
        let mut records = self.records.lock();
        let record = records.entry(session.id.clone()).or_default();
        if record.outstanding {
            return Attempt::Notified;
        }
        if record.is_capped() {
            return Attempt::Capped;
        }
        match (record.listener.upgrade(), &session.host.inbox) {
            (Some(listener), _) => listener.store(true, Ordering::SeqCst),
            (None, Some(inbox)) if notify(inbox).is_ok() => {}
            (None, _) => {
                session.host.inbox = None;
                session.save(state);
                return Attempt::Unreachable;
            }
        }
        (record.outstanding, state.has_changed) = (true, true);
        record.charge(state, session, hops);
        Attempt::Notified
    }

    /// Whether a session that is about to end its turn goes on, to deal with `rooms`.
    pub fn continues(&self, state: &mut State, session: &mut Session, rooms: &[RoomNews]) -> bool {
        let addressed = rooms
            .iter()
            .flat_map(|news| news.urgent.iter().chain(&news.addressed))
            .map(|(_, message)| message);
        let reasons =
            addressed.filter(|message| message.urgent || answers(state, session, message));
        let Some(hops) = reasons
            .map(|message| message.hops)
            .filter(|hops| *hops < HOP_BUDGET)
            .max()
        else {
            return false;
        };
        let mut records = self.records.lock();
        let record = records.entry(session.id.clone()).or_default();
        session.working = !record.is_capped() && record.continued < MAX_CONTINUED;
        if session.working {
            record.continued += 1;
            record.charge(state, session, hops);
        }
        session.working
    }
}

/// Whether `message` answers a question of `session`'s. A reply to an answer does not.
fn answers(state: &State, session: &Session, message: &MessageView) -> bool {
    let question = state
        .find_room(message.room)
        .zip(message.re)
        .and_then(|(room, re)| state.view(room, &state.rows(room).message(re)?, 0).ok());
    question.is_some_and(|question| {
        let own = question.from().is_self() && question.session == session.id;
        own && (question.kind == Message::ASK
            || (message.kind == "answer" && question.kind != "answer"))
    })
}

fn notify(Inbox { socket, token }: &Inbox) -> io::Result<()> {
    let auth = json!({ "type": "auth", "token": token });
    // Claude Code drops a message that is the same as the one before.
    let content = format!("{WAKE_NOTICE} (Notice {})", Time::now().0);
    let notice = json!({ "type": "user", "message": { "role": "user", "content": content } });
    let mut inbox = UnixStream::connect(socket)?;
    inbox.set_write_timeout(Some(INBOX_TIME))?;
    inbox.write_all(format!("{auth}\n{notice}\n").as_bytes())
}

pub fn listen(cx: &Context, Listen: Listen) -> Result<()> {
    let rung = Arc::new(AtomicBool::new(false));
    let mut records = cx.node.feature::<SessionsState>().wakes.records.lock();
    let record = records.entry(cx.caller.session.clone()).or_default();
    // A notice that an earlier listener took will not start a turn now.
    (record.listener, record.outstanding) = (Arc::downgrade(&rung), false);
    drop(records);
    cx.progress::<Listen>(Heard::Listening)?;
    loop {
        cx.wait(Duration::MAX, |_| {
            rung.swap(false, Ordering::SeqCst).then_some(())
        })?;
        cx.progress::<Listen>(Heard::Wake)?;
    }
}
