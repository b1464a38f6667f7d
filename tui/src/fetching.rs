//! Threads that keep what is on screen fresh. With nothing changing, all of them sleep.

use std::{
    sync::mpsc::{self, RecvTimeoutError, Sender},
    thread,
    time::{Duration, Instant},
};

use parlor_api::{
    Client, Error, Result,
    files::Progress,
    messages::Posted,
    sessions,
    sessions::{Ping, SessionView},
    terminal::{Changed, MarkSeen, Timeline, TimelinePage, Watch},
    workplace::{Found, Search},
};
use parlor_crypto::Fingerprint;
use parlor_sync::RoomId;

use super::{
    composer::Composer,
    jobs::{JobId, Outcome},
    overview::{LISTED, Overview, is_lost},
    state::{Tab, UiState},
};

/// However fast changes come, the timeline and the rest are fetched no more often than this.
const TIMELINE_PACE: Duration = Duration::from_millis(50);
const OVERVIEW_PACE: Duration = Duration::from_millis(300);
const RECONNECT: Duration = Duration::from_millis(250);
const PING: Duration = Duration::from_secs(2);

pub enum Event {
    Input(ratatui::crossterm::event::Event),
    /// A signal, or the terminal's end.
    Stop,
    Changed(Changed),
    /// The daemon has gone.
    Lost(Error),
    Timeline(RoomId, Result<TimelinePage>),
    Overview(Box<Overview>),
    Found(Result<Found>),
    Sessions(Fingerprint, Result<Vec<SessionView>>),
    Progress(JobId, Progress),
    Done(JobId, Result<Outcome>),
    /// What became of a message, with the composer that it was taken from.
    Posted(RoomId, Box<Composer>, Result<Posted>),
}

pub struct Fetchers {
    timeline: Fetcher<Timeline>,
    overview: Fetcher<(Option<RoomId>, Tab)>,
    search: Fetcher<(RoomId, String)>,
    sessions: Fetcher<(RoomId, Fingerprint, bool)>,
    seen: Fetcher<MarkSeen>,
}

impl Fetchers {
    pub fn start(client: &Client, events: &Sender<Event>) -> Self {
        // Looking must not bring back a daemon that the operator stopped.
        let mut client = client.clone();
        client.starts = false;
        let watcher = client.clone();
        let changes = events.clone();
        thread::spawn(move || watch(watcher, &changes));
        Self {
            timeline: Fetcher::start(&client, events, TIMELINE_PACE, fetch_timeline),
            overview: Fetcher::start(&client, events, OVERVIEW_PACE, fetch_overview),
            search: Fetcher::start(&client, events, Duration::ZERO, fetch_search),
            sessions: Fetcher::start(&client, events, Duration::ZERO, fetch_sessions),
            seen: Fetcher::start(&client, events, Duration::ZERO, mark_seen),
        }
    }

    /// Fetches whatever the operator has turned to.
    pub fn follow(&mut self, ui: &UiState) {
        self.timeline.want(wanted_timeline(ui));
        self.overview.want(Some((ui.room, ui.tab)));
        self.search.want(wanted_search(ui));
        self.sessions.want(wanted_sessions(ui));
        if ui.focused && ui.drawn.seen.is_some() {
            self.seen.want(ui.drawn.seen.clone());
        }
    }

    pub fn refresh(&self) {
        _ = self.timeline.requests.send(Request::Again);
        _ = self.overview.requests.send(Request::Again);
    }
}

fn wanted_timeline(ui: &UiState) -> Option<Timeline> {
    if ui.tab != Tab::Timeline {
        return None;
    }
    // No message takes less than two rows, and a step may be a whole screen.
    let reach = ui.drawn.height + 4;
    Some(Timeline {
        room: ui.room?,
        around: ui.position.picked,
        reach,
    })
}

fn wanted_search(ui: &UiState) -> Option<(RoomId, String)> {
    let text = ui.search.text().trim();
    if ui.tab != Tab::Search || text.is_empty() {
        return None;
    }
    Some((ui.room?, text.to_owned()))
}

/// The room, the picked member, and whether that is this node.
fn wanted_sessions(ui: &UiState) -> Option<(RoomId, Fingerprint, bool)> {
    let member = ui
        .member()
        .filter(|member| member.online && member.trusted && member.trusts_me)?;
    Some((ui.room?, member.who.fingerprint, member.who.is_self()))
}

fn fetch_timeline(client: &mut Client, call: &Timeline) -> Option<Event> {
    match client.call(call) {
        Err(error) if is_lost(&error) => None,
        page => Some(Event::Timeline(call.room, page)),
    }
}

fn fetch_overview(client: &mut Client, &(room, tab): &(Option<RoomId>, Tab)) -> Option<Event> {
    let overview = Overview::fetch(client, room, tab).ok()?;
    Some(Event::Overview(overview.into()))
}

fn fetch_search(client: &mut Client, (room, text): &(RoomId, String)) -> Option<Event> {
    let search = Search {
        room: room.to_string(),
        text: text.clone(),
        limit: LISTED,
        ..Search::default()
    };
    Some(Event::Found(client.call(&search)))
}

fn fetch_sessions(
    client: &mut Client,
    &(room, who, own): &(RoomId, Fingerprint, bool),
) -> Option<Event> {
    Some(Event::Sessions(who, live_sessions(client, room, who, own)))
}

fn mark_seen(client: &mut Client, seen: &MarkSeen) -> Option<Event> {
    _ = client.call(seen);
    None
}

fn live_sessions(
    client: &mut Client,
    room: RoomId,
    who: Fingerprint,
    own: bool,
) -> Result<Vec<SessionView>> {
    if own {
        return Ok(client.call(&sessions::List { all: false })?.sessions);
    }
    Ok(client
        .call(&Ping {
            room: room.to_string(),
            who: who.to_string(),
            timeout: PING,
        })?
        .sessions)
}

fn watch(mut client: Client, events: &Sender<Event>) {
    let mut reported = false;
    loop {
        let ended = client.stream(&Watch, |changed| {
            reported = false;
            _ = events.send(Event::Changed(changed));
            Ok(())
        });
        if let Err(error) = ended
            && !reported
        {
            reported = true;
            _ = events.send(Event::Lost(error));
        }
        thread::sleep(RECONNECT);
    }
}

enum Request<Q> {
    Want(Option<Q>),
    Again,
}

/// A thread that answers the latest query: a new one at once, and the same one again only after a rest.
struct Fetcher<Q> {
    requests: Sender<Request<Q>>,
    wanted: Option<Q>,
}

impl<Q: Clone + PartialEq + Send + 'static> Fetcher<Q> {
    fn start(
        client: &Client,
        events: &Sender<Event>,
        rest: Duration,
        fetch: fn(&mut Client, &Q) -> Option<Event>,
    ) -> Self {
        let mut client = client.clone();
        let events = events.clone();
        let (requests, received) = mpsc::channel();
        thread::spawn(move || {
            serve(&received, rest, |query| {
                if let Some(event) = fetch(&mut client, query) {
                    _ = events.send(event);
                }
            });
        });
        Self {
            requests,
            wanted: None,
        }
    }

    fn want(&mut self, query: Option<Q>) {
        if self.wanted != query {
            self.wanted.clone_from(&query);
            _ = self.requests.send(Request::Want(query));
        }
    }
}

/// Runs a [`Fetcher`]'s thread, until the fetcher is dropped.
fn serve<Q>(requests: &mpsc::Receiver<Request<Q>>, rest: Duration, mut fetch: impl FnMut(&Q)) {
    let mut query = None;
    let mut due: Option<Instant> = None;
    let mut rested = Instant::now();
    loop {
        let wait = due.map_or(Duration::MAX, |due| {
            due.saturating_duration_since(Instant::now())
        });
        match requests.recv_timeout(wait) {
            Ok(Request::Want(wanted)) => {
                query = wanted;
                due = Some(Instant::now());
            }
            Ok(Request::Again) => due = due.or(Some(rested)),
            Err(RecvTimeoutError::Timeout) => {
                if let Some(query) = &query {
                    fetch(query);
                }
                due = None;
                rested = Instant::now() + rest;
            }
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}
