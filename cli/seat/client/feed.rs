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
    seat::{Changed, Seen, Stretch, Timeline, Watch},
    sessions,
    sessions::{Ping, SessionView},
    workplace::{Found, Search},
};
use parlor_crypto::Fingerprint;
use parlor_sync::RoomId;

use super::{
    board::{Board, LISTED, is_lost},
    composer::Composer,
    jobs::{JobId, Outcome},
    seat::{Seat, Tab},
};

/// However fast changes come, the timeline and the rest are fetched no more often than this.
const TIMELINE_PACE: Duration = Duration::from_millis(50);
const BOARD_PACE: Duration = Duration::from_millis(300);
const RECONNECT: Duration = Duration::from_millis(250);
const PING: Duration = Duration::from_secs(2);

pub enum Event {
    Input(ratatui::crossterm::event::Event),
    /// A signal, or the terminal's end.
    Stop,
    Changed(Changed),
    /// The daemon has gone.
    Lost(Error),
    Timeline(RoomId, Result<Stretch>),
    Board(Box<Board>),
    Found(Result<Found>),
    Sessions(Fingerprint, Result<Vec<SessionView>>),
    Progress(JobId, Progress),
    Done(JobId, Result<Outcome>),
    /// What became of a message, with the composer that it was taken from.
    Posted(RoomId, Box<Composer>, Result<Posted>),
}

pub struct Feed {
    timeline: Follower<Timeline>,
    board: Follower<(Option<RoomId>, Tab)>,
    search: Follower<(RoomId, String)>,
    sessions: Follower<(RoomId, Fingerprint, bool)>,
    seen: Follower<Seen>,
}

impl Feed {
    pub fn start(client: &Client, events: &Sender<Event>) -> Self {
        // Looking must not bring back a daemon that the operator stopped.
        let mut client = client.clone();
        client.starts = false;
        let (watcher, changes) = (client.clone(), events.clone());
        thread::spawn(move || watch(watcher, &changes));
        Self {
            timeline: Follower::start(&client, events, TIMELINE_PACE, |client, call: &Timeline| {
                let stretch = client.call(call);
                (!stretch.as_ref().is_err_and(is_lost)).then(|| Event::Timeline(call.room, stretch))
            }),
            board: Follower::start(&client, events, BOARD_PACE, |client, (room, tab)| {
                Board::fetch(client, *room, *tab)
                    .ok()
                    .map(|board| Event::Board(board.into()))
            }),
            search: Follower::start(
                &client,
                events,
                Duration::ZERO,
                |client, (room, text): &(RoomId, String)| {
                    let search = Search {
                        room: room.to_string(),
                        text: text.clone(),
                        limit: LISTED,
                        ..Search::default()
                    };
                    Some(Event::Found(client.call(&search)))
                },
            ),
            sessions: Follower::start(
                &client,
                events,
                Duration::ZERO,
                |client, &(room, who, own)| {
                    Some(Event::Sessions(who, live_sessions(client, room, who, own)))
                },
            ),
            seen: Follower::start(&client, events, Duration::ZERO, |client, seen| {
                client.call(seen).ok().and(None)
            }),
        }
    }

    /// Fetches whatever the seat has turned to.
    pub fn follow(&mut self, seat: &Seat) {
        let (room, text) = (seat.room, seat.search.text().trim());
        let on = |tab| room.filter(|_| seat.tab == tab);
        // No message takes less than two rows, and a step may be a whole screen.
        let (around, reach) = (seat.place.picked, seat.drawn.height + 4);
        self.timeline.want(on(Tab::Timeline).map(|room| Timeline {
            room,
            around,
            reach,
        }));
        self.board.want(Some((room, seat.tab)));
        self.search.want(
            on(Tab::Search)
                .filter(|_| !text.is_empty())
                .map(|room| (room, text.to_owned())),
        );
        let member = seat
            .member()
            .filter(|member| member.online && member.trusted && member.trusts_me);
        self.sessions.want(
            room.zip(member)
                .map(|(room, member)| (room, member.who.fingerprint, member.who.is_self())),
        );
        if let Some(seen) = seat.drawn.seen.as_ref().filter(|_| seat.focused) {
            self.seen.want(Some(seen.clone()));
        }
    }

    pub fn look_again(&self) {
        _ = self.timeline.nudges.send(Nudge::Again);
        _ = self.board.nudges.send(Nudge::Again);
    }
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
        if let Some(error) = ended
            .err()
            .filter(|_| !std::mem::replace(&mut reported, true))
        {
            _ = events.send(Event::Lost(error));
        }
        thread::sleep(RECONNECT);
    }
}

enum Nudge<Q> {
    Want(Option<Q>),
    Again,
}

/// A thread that answers the latest query: a new one at once, and the same one again only after a rest.
struct Follower<Q> {
    nudges: Sender<Nudge<Q>>,
    wanted: Option<Q>,
}

impl<Q: Clone + PartialEq + Send + 'static> Follower<Q> {
    fn start(
        client: &Client,
        events: &Sender<Event>,
        rest: Duration,
        fetch: fn(&mut Client, &Q) -> Option<Event>,
    ) -> Self {
        let (mut client, events, (nudges, received)) =
            (client.clone(), events.clone(), mpsc::channel());
        thread::spawn(move || {
            let (mut query, mut due, mut rested) = (None, None::<Instant>, Instant::now());
            loop {
                let wait = due.map_or(Duration::MAX, |due| {
                    due.saturating_duration_since(Instant::now())
                });
                match received.recv_timeout(wait) {
                    Ok(Nudge::Want(wanted)) => (query, due) = (wanted, Some(Instant::now())),
                    Ok(Nudge::Again) => due = due.or(Some(rested)),
                    Err(RecvTimeoutError::Timeout) => {
                        _ = query
                            .as_ref()
                            .and_then(|query| fetch(&mut client, query))
                            .map(|event| events.send(event).ok());
                        (due, rested) = (None, Instant::now() + rest);
                    }
                    Err(RecvTimeoutError::Disconnected) => return,
                }
            }
        });
        Self {
            nudges,
            wanted: None,
        }
    }

    fn want(&mut self, query: Option<Q>) {
        if self.wanted != query {
            self.wanted.clone_from(&query);
            _ = self.nudges.send(Nudge::Want(query));
        }
    }
}
