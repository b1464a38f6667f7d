//! All that is on screen, and how news changes it.

use std::collections::BTreeMap;

use parlor_api::{
    Client, Error, NodeDir, Result,
    claims::ClaimView,
    files::{Offer, Progress},
    messages::{MessageView, Posted},
    rooms::Member,
    seat::{Changed, Desk, Stretch},
    sessions::SessionView,
    workplace::{Found, Task},
};
use parlor_crypto::Fingerprint;
use parlor_sync::{RoomId, ShortId};
use ratatui::style::Style;

use super::{
    board::Board,
    composer::Composer,
    dialogs::{Dialog, Page},
    editor::Editor,
    feed::Event,
    jobs::{Job, JobId, Jobs, Outcome},
    look::{ACCENT, BAD, GOOD, WARN},
    views::Drawn,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tab {
    Timeline,
    Members,
    Claims,
    Tasks,
    Files,
    Inbox,
    Search,
}

impl Tab {
    pub const ALL: [Self; 7] = [
        Self::Timeline,
        Self::Members,
        Self::Claims,
        Self::Tasks,
        Self::Files,
        Self::Inbox,
        Self::Search,
    ];
}

pub struct Seat {
    pub node: NodeDir,
    pub fingerprint: Fingerprint,
    pub room: Option<RoomId>,
    pub tab: Tab,
    pub board: Board,
    /// `None` until it has been fetched.
    pub stretch: Option<Result<Stretch>>,
    pub place: Place,
    /// The picked row of the tab's list, and the first that is shown.
    pub picked: usize,
    pub top: usize,
    pub search: Editor,
    /// Whether keys go to the search box, and not to its results.
    pub searching: bool,
    pub found: Option<Result<Found>>,
    pub sessions: Option<(Fingerprint, Result<Vec<SessionView>>)>,
    pub transfers: BTreeMap<JobId, Transfer>,
    pub dialog: Option<Dialog>,
    /// Shown until the next key.
    pub notice: Option<(String, Style)>,
    /// Why the daemon cannot be reached.
    pub lost: Option<Error>,
    /// Whether the terminal has the focus. What it shows without does not count as seen.
    pub focused: bool,
    /// How many messages are on their way to the daemon.
    pub sending: usize,
    pub drawn: Drawn,
    pub bell: bool,
    pub clipboard: Option<String>,
    pub repaint: bool,
    pub quitting: bool,
    pub jobs: Jobs,
    composers: BTreeMap<Option<RoomId>, Composer>,
}

/// Where the operator is in the timeline.
#[derive(Default)]
pub struct Place {
    /// With none, the timeline follows the newest message and keys go to the composer.
    pub picked: Option<ShortId>,
    /// The message at the foot of the screen.
    pub bottom: Option<ShortId>,
    /// The first that was new when the room was opened.
    pub divider: Option<ShortId>,
}

pub struct Transfer {
    pub name: String,
    pub progress: Option<Progress>,
}

/// A result of a search.
pub enum Hit<'a> {
    Task(&'a Task),
    Note(&'a parlor_api::workplace::NoteView),
    Message(&'a MessageView),
}

impl Seat {
    pub fn new(client: &mut Client, Desk { room, drafts }: Desk, jobs: Jobs) -> Result<Self> {
        let mut seat = Self {
            node: client.dir.clone(),
            fingerprint: client.dir.vault()?.public.fingerprint(),
            room,
            tab: Tab::Timeline,
            board: Board::default(),
            stretch: None,
            place: Place::default(),
            picked: 0,
            top: 0,
            search: Editor::default(),
            searching: true,
            found: None,
            sessions: None,
            transfers: BTreeMap::new(),
            dialog: None,
            notice: None,
            lost: None,
            focused: true,
            sending: 0,
            drawn: Drawn::default(),
            bell: false,
            clipboard: None,
            repaint: false,
            quitting: false,
            jobs,
            composers: drafts
                .into_iter()
                .map(|(room, text)| (Some(room), Composer::resume(text)))
                .collect(),
        };
        seat.board.rooms = client.call(&parlor_api::rooms::List { all: false })?.rooms;
        seat.stay_in_a_room();
        Ok(seat)
    }

    /// What to keep for the next start: only the drafts that changed here, since another client may be open.
    pub fn desk(&self) -> Desk {
        let changed = self
            .composers
            .iter()
            .filter(|(_, composer)| composer.editor.text() != composer.kept);
        let drafts = changed
            .filter_map(|(room, composer)| Some(((*room)?, composer.editor.text().to_owned())));
        Desk {
            room: self.room,
            drafts: drafts.collect(),
        }
    }

    pub fn take(&mut self, event: Event) {
        match event {
            Event::Input(input) => self.input(input),
            Event::Stop => self.quitting = true,
            Event::Changed(changed) => self.changed(changed),
            Event::Lost(error) => self.lost = Some(error),
            Event::Timeline(room, stretch) if Some(room) == self.room => {
                if self.stretch.is_none() {
                    self.place.divider = stretch
                        .as_ref()
                        .ok()
                        .and_then(|stretch| stretch.first_unseen);
                }
                self.stretch = Some(stretch);
            }
            Event::Board(board) if board.about == self.room => self.replace_board(*board),
            Event::Timeline(..) | Event::Board(_) => {}
            Event::Found(found) => (self.found, self.picked) = (Some(found), 0),
            Event::Sessions(member, sessions) => self.sessions = Some((member, sessions)),
            Event::Progress(job, progress) => {
                self.transfers
                    .entry(job)
                    .and_modify(|transfer| transfer.progress = Some(progress));
                self.dialog.take_if(|dialog| dialog.waits_for(job));
            }
            Event::Done(job, result) => self.done(job, result),
            Event::Posted(room, composer, result) => self.posted(room, *composer, result),
        }
    }

    fn changed(&mut self, Changed { caller }: Changed) {
        self.lost = None;
        let Some((who, room)) = caller else { return };
        self.bell = true;
        if !(self.is_following() && self.room == Some(room.room)) {
            self.say(
                format!(
                    "{} wrote to you in {}. It is in your inbox.",
                    who.name(),
                    room.title
                ),
                ACCENT,
            );
        }
    }

    /// The same thing stays picked, wherever its row has moved to.
    fn replace_board(&mut self, board: Board) {
        let picked = self.keys().into_iter().nth(self.picked);
        self.board = board;
        let keys = self.keys();
        let moved_to = keys.iter().position(|key| Some(key) == picked.as_ref());
        self.picked = moved_to.unwrap_or(self.picked.min(keys.len().saturating_sub(1)));
        self.stay_in_a_room();
    }

    fn stay_in_a_room(&mut self) {
        if self.room_index().is_none() {
            self.enter(self.board.rooms.first().map(|room| room.name.room));
        }
    }

    fn done(&mut self, job: JobId, result: Result<Outcome>) {
        self.transfers.remove(&job);
        let asked = self.dialog.take_if(|dialog| dialog.waits_for(job));
        match (result, asked) {
            (Err(error), Some(Dialog::Form(form))) => {
                self.dialog = Some(Dialog::Form(form.refused(error)))
            }
            (Err(error), _) => self.say(error.message, BAD),
            (Ok(Outcome::Said(text)), _) => self.say(text, GOOD),
            (Ok(Outcome::Page(page)), _) => self.show(page),
            (Ok(Outcome::Copy(text)), _) => self.put_on_clipboard(&text),
            (Ok(Outcome::Entered(room, text)), _) => {
                self.enter(Some(room));
                self.turn_to(Tab::Timeline);
                self.say(text, GOOD);
            }
        }
    }

    fn posted(&mut self, room: RoomId, taken: Composer, result: Result<Posted>) {
        self.sending -= 1;
        match result {
            Ok(posted) if posted.gaps.is_empty() => {
                if let Some(absence) = posted.absences().next() {
                    self.say(absence, WARN);
                }
            }
            Ok(Posted { gaps, .. }) => {
                let names = parlor_api::text::listed(gaps.iter().map(|gap| gap.who.name()));
                self.say(
                    format!("Sent, but {names} cannot read it until you trust each other."),
                    WARN,
                );
            }
            Err(error) => {
                self.composers
                    .entry(Some(room))
                    .or_default()
                    .give_back(taken);
                self.say(format!("Not sent: {}", error.message), BAD);
            }
        }
    }

    pub fn say(&mut self, text: impl Into<String>, style: Style) {
        self.notice = Some((text.into(), style));
    }

    pub fn show(&mut self, page: Page) {
        self.dialog = Some(Dialog::Page(page));
    }

    pub fn start(&mut self, mut job: Job) -> JobId {
        let (name, id) = (job.transfer.take(), self.jobs.start(job));
        self.transfers.extend(name.map(|name| {
            (
                id,
                Transfer {
                    name,
                    progress: None,
                },
            )
        }));
        id
    }

    pub fn enter(&mut self, room: Option<RoomId>) {
        if self.room != room {
            let Board {
                rooms,
                unseen,
                inbox,
                ..
            } = std::mem::take(&mut self.board);
            self.board = Board {
                rooms,
                unseen,
                inbox,
                ..Board::default()
            };
            (self.room, self.stretch, self.place, self.found) =
                (room, None, Place::default(), None);
            (self.picked, self.top) = (0, 0);
        }
    }

    pub fn turn_to(&mut self, tab: Tab) {
        if self.tab != tab {
            (self.tab, self.picked, self.top) = (tab, 0, 0);
        }
        self.searching = true;
    }

    pub fn room_index(&self) -> Option<usize> {
        self.board
            .rooms
            .iter()
            .position(|room| Some(room.name.room) == self.room)
    }

    /// Whether the newest messages are on screen as they come.
    pub fn is_following(&self) -> bool {
        self.tab == Tab::Timeline && self.place.picked.is_none() && self.dialog.is_none()
    }

    /// A page leaves the mouse to the terminal, so that its text can be selected.
    pub fn wants_mouse(&self) -> bool {
        !matches!(self.dialog, Some(Dialog::Page(_)))
    }

    /// This room's composer, beside what it needs to know of the room.
    pub fn composer(&mut self) -> (&mut Composer, &Board) {
        (self.composers.entry(self.room).or_default(), &self.board)
    }

    pub fn completions(&self) -> Vec<String> {
        let composer = self
            .composers
            .get(&self.room)
            .filter(|_| self.is_following());
        composer
            .map(|composer| composer.completions(self.board.members(), &self.board.voices))
            .unwrap_or_default()
    }

    /// What identifies each row of the tab's list.
    pub fn keys(&self) -> Vec<String> {
        let board = &self.board;
        match self.tab {
            Tab::Timeline => Vec::new(),
            Tab::Members => board
                .members()
                .iter()
                .map(|member| member.who.fingerprint.to_string())
                .collect(),
            Tab::Claims => board
                .claims
                .iter()
                .map(|claim| claim.work.clone())
                .collect(),
            Tab::Tasks => board.tasks.iter().map(|task| task.id.to_string()).collect(),
            Tab::Files => board
                .files
                .iter()
                .map(|offer| offer.id.to_string())
                .collect(),
            Tab::Inbox => board
                .inbox
                .iter()
                .map(|owed| owed.message.id.to_string())
                .collect(),
            Tab::Search => (0..self.hits().len())
                .map(|index| index.to_string())
                .collect(),
        }
    }

    pub fn hits(&self) -> Vec<Hit<'_>> {
        let Some(Ok(found)) = self
            .found
            .as_ref()
            .filter(|_| !self.search.text().trim().is_empty())
        else {
            return Vec::new();
        };
        let (tasks, notes) = (
            found.tasks.iter().map(Hit::Task),
            found.notes.iter().map(Hit::Note),
        );
        tasks
            .chain(notes)
            .chain(found.messages.iter().rev().map(Hit::Message))
            .collect()
    }

    pub fn entries(&self) -> &[parlor_api::seat::Entry] {
        self.stretch
            .as_ref()
            .and_then(|stretch| stretch.as_ref().ok())
            .map_or(&[], |stretch| &stretch.entries)
    }

    /// Where a message is among the entries, or the nearest to it.
    pub fn index_of(&self, id: Option<ShortId>) -> Option<usize> {
        let (entries, id) = (self.entries(), id?);
        let at = |wanted: fn(ShortId, ShortId) -> bool| {
            entries
                .iter()
                .position(|entry| wanted(entry.message.id, id))
        };
        // Ids are in the timeline's order except after a wrong clock.
        at(|found, id| found == id)
            .or(at(|found, id| found > id))
            .or(entries.len().checked_sub(1))
    }

    fn picked_on<'a, T>(&self, tab: Tab, list: &'a [T]) -> Option<&'a T> {
        list.get(self.picked).filter(|_| self.tab == tab)
    }

    pub fn member(&self) -> Option<&Member> {
        self.picked_on(Tab::Members, self.board.members())
    }

    pub fn claim(&self) -> Option<&ClaimView> {
        self.picked_on(Tab::Claims, &self.board.claims)
    }

    pub fn task(&self) -> Option<&Task> {
        self.picked_on(Tab::Tasks, &self.board.tasks)
    }

    pub fn offer(&self) -> Option<&Offer> {
        self.picked_on(Tab::Files, &self.board.files)
    }

    /// The picked message of the timeline, the inbox or a search.
    pub fn message(&self) -> Option<&MessageView> {
        match self.tab {
            Tab::Timeline => self
                .index_of(self.place.picked)
                .map(|index| &self.entries()[index].message),
            Tab::Search => match self.hits().get(self.picked)? {
                Hit::Message(message) => Some(message),
                Hit::Task(_) | Hit::Note(_) => None,
            },
            _ => self
                .picked_on(Tab::Inbox, &self.board.inbox)
                .map(|owed| &owed.message),
        }
    }
}
