//! All that is on screen, and how news changes it.

use std::collections::BTreeMap;

use parlor_api::{
    Client, Error, NodeDir, Result,
    claims::ClaimView,
    files::{Offer, Progress},
    messages::{MessageView, Posted},
    rooms::Member,
    sessions::SessionView,
    terminal::{Changed, SavedState, TimelinePage},
    workplace::{Found, Task},
};
use parlor_crypto::Fingerprint;
use parlor_sync::{RoomId, ShortId};
use ratatui::style::Style;

use super::{
    Wording,
    composer::Composer,
    dialogs::{Dialog, Page},
    editor::Editor,
    fetching::Event,
    jobs::{Job, JobId, Jobs, Outcome},
    overview::Overview,
    styling::{ACCENT, BAD, GOOD, WARN},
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

pub struct UiState {
    pub node: NodeDir,
    pub fingerprint: Fingerprint,
    pub room: Option<RoomId>,
    pub tab: Tab,
    pub overview: Overview,
    /// `None` until it has been fetched.
    pub timeline: Option<Result<TimelinePage>>,
    pub position: TimelinePosition,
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
    pub wording: Wording,
    composers: BTreeMap<Option<RoomId>, Composer>,
}

/// Where the operator is in the timeline.
#[derive(Default)]
pub struct TimelinePosition {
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

impl UiState {
    pub fn new(
        client: &mut Client,
        SavedState { room, drafts }: SavedState,
        jobs: Jobs,
        wording: Wording,
    ) -> Result<Self> {
        let mut ui = Self {
            node: client.dir.clone(),
            fingerprint: client.dir.vault()?.public.fingerprint(),
            room,
            tab: Tab::Timeline,
            overview: Overview::default(),
            timeline: None,
            position: TimelinePosition::default(),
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
            wording,
            composers: drafts
                .into_iter()
                .map(|(room, text)| (Some(room), Composer::resume(text)))
                .collect(),
        };
        ui.overview.rooms = client.call(&parlor_api::rooms::List { all: false })?.rooms;
        ui.stay_in_a_room();
        Ok(ui)
    }

    /// What to keep for the next start: only the drafts that changed here, since another client may be open.
    pub fn saved_state(&self) -> SavedState {
        let changed = self
            .composers
            .iter()
            .filter(|(_, composer)| composer.editor.text() != composer.saved);
        let drafts = changed
            .filter_map(|(room, composer)| Some(((*room)?, composer.editor.text().to_owned())));
        SavedState {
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
            Event::Timeline(room, timeline) if Some(room) == self.room => {
                if self.timeline.is_none() {
                    self.position.divider = timeline
                        .as_ref()
                        .ok()
                        .and_then(|timeline| timeline.first_unseen);
                }
                self.timeline = Some(timeline);
            }
            Event::Overview(overview) if overview.about == self.room => {
                self.replace_overview(*overview)
            }
            Event::Timeline(..) | Event::Overview(_) => {}
            Event::Found(found) => {
                self.found = Some(found);
                self.picked = 0;
            }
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
    fn replace_overview(&mut self, overview: Overview) {
        let picked = self.row_ids().into_iter().nth(self.picked);
        self.overview = overview;
        let keys = self.row_ids();
        let moved_to = keys.iter().position(|key| Some(key) == picked.as_ref());
        self.picked = moved_to.unwrap_or(self.picked.min(keys.len().saturating_sub(1)));
        self.stay_in_a_room();
    }

    fn stay_in_a_room(&mut self) {
        if self.room_index().is_none() {
            self.enter(self.overview.rooms.first().map(|room| room.name.room));
        }
    }

    fn done(&mut self, job: JobId, result: Result<Outcome>) {
        self.transfers.remove(&job);
        let asked = self.dialog.take_if(|dialog| dialog.waits_for(job));
        match (result, asked) {
            (Err(error), Some(Dialog::Form(form))) => {
                self.dialog = Some(Dialog::Form(form.refused(self.describe(&error))))
            }
            (Err(error), _) => self.say(self.describe(&error), BAD),
            (Ok(Outcome::Said(text)), _) => self.say(text, GOOD),
            (Ok(Outcome::Page(page)), _) => self.show(page),
            (Ok(Outcome::Copy(text)), _) => self.put_on_clipboard(&text),
            (Ok(Outcome::Entered(room, text)), _) => {
                self.enter(Some(room));
                self.switch_tab(Tab::Timeline);
                self.say(text, GOOD);
            }
        }
    }

    fn posted(&mut self, room: RoomId, taken: Composer, result: Result<Posted>) {
        self.sending -= 1;
        match result {
            Ok(posted) if posted.gaps.is_empty() => {
                if let Some(warning) = posted.unreached.warnings().first() {
                    self.say(self.describe(warning), WARN);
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
                self.say(format!("Not sent: {}", self.describe(&error)), BAD);
            }
        }
    }

    /// The cause of `error`, and what to do about it.
    pub fn describe(&self, error: &Error) -> String {
        (self.wording.error)(error)
    }

    pub fn say(&mut self, text: impl Into<String>, style: Style) {
        self.notice = Some((text.into(), style));
    }

    pub fn show(&mut self, page: Page) {
        self.dialog = Some(Dialog::Page(page));
    }

    pub fn start(&mut self, mut job: Job) -> JobId {
        let name = job.transfer.take();
        let id = self.jobs.start(job);
        if let Some(name) = name {
            self.transfers.insert(
                id,
                Transfer {
                    name,
                    progress: None,
                },
            );
        }
        id
    }

    pub fn enter(&mut self, room: Option<RoomId>) {
        if self.room != room {
            let Overview {
                rooms,
                unseen,
                inbox,
                ..
            } = std::mem::take(&mut self.overview);
            self.overview = Overview {
                rooms,
                unseen,
                inbox,
                ..Overview::default()
            };
            self.room = room;
            self.timeline = None;
            self.position = TimelinePosition::default();
            self.found = None;
            self.picked = 0;
            self.top = 0;
        }
    }

    pub fn switch_tab(&mut self, tab: Tab) {
        if self.tab != tab {
            self.tab = tab;
            self.picked = 0;
            self.top = 0;
        }
        self.searching = true;
    }

    pub fn room_index(&self) -> Option<usize> {
        self.overview
            .rooms
            .iter()
            .position(|room| Some(room.name.room) == self.room)
    }

    /// Whether the newest messages are on screen as they come.
    pub fn is_following(&self) -> bool {
        self.tab == Tab::Timeline && self.position.picked.is_none() && self.dialog.is_none()
    }

    /// A page leaves the mouse to the terminal, so that its text can be selected.
    pub fn wants_mouse(&self) -> bool {
        !matches!(self.dialog, Some(Dialog::Page(_)))
    }

    /// This room's composer, beside what it needs to know of the room.
    pub fn composer(&mut self) -> (&mut Composer, &Overview) {
        (self.composers.entry(self.room).or_default(), &self.overview)
    }

    pub fn completions(&self) -> Vec<String> {
        match self.composers.get(&self.room) {
            Some(composer) if self.is_following() => {
                composer.completions(self.overview.members(), &self.overview.speakers)
            }
            _ => Vec::new(),
        }
    }

    /// What identifies each row of the tab's list.
    pub fn row_ids(&self) -> Vec<String> {
        let overview = &self.overview;
        match self.tab {
            Tab::Timeline => Vec::new(),
            Tab::Members => overview
                .members()
                .iter()
                .map(|member| member.who.fingerprint.to_string())
                .collect(),
            Tab::Claims => overview
                .claims
                .iter()
                .map(|claim| claim.work.clone())
                .collect(),
            Tab::Tasks => overview
                .tasks
                .iter()
                .map(|task| task.id.to_string())
                .collect(),
            Tab::Files => overview
                .files
                .iter()
                .map(|offer| offer.id.to_string())
                .collect(),
            Tab::Inbox => overview
                .inbox
                .iter()
                .map(|owed| owed.message.id.to_string())
                .collect(),
            Tab::Search => (0..self.hits().len())
                .map(|index| index.to_string())
                .collect(),
        }
    }

    /// `None` while the search box is empty.
    pub fn search_result(&self) -> Option<&Result<Found>> {
        if self.search.text().trim().is_empty() {
            return None;
        }
        self.found.as_ref()
    }

    pub fn hits(&self) -> Vec<Hit<'_>> {
        let Some(Ok(found)) = self.search_result() else {
            return Vec::new();
        };
        let tasks = found.tasks.iter().map(Hit::Task);
        let notes = found.notes.iter().map(Hit::Note);
        tasks
            .chain(notes)
            .chain(found.messages.iter().rev().map(Hit::Message))
            .collect()
    }

    pub fn entries(&self) -> &[parlor_api::terminal::Entry] {
        self.timeline
            .as_ref()
            .and_then(|timeline| timeline.as_ref().ok())
            .map_or(&[], |timeline| &timeline.entries)
    }

    /// Where a message is among the entries, or the nearest to it.
    pub fn index_of(&self, id: Option<ShortId>) -> Option<usize> {
        let entries = self.entries();
        let id = id?;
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
        if self.tab == tab {
            list.get(self.picked)
        } else {
            None
        }
    }

    pub fn member(&self) -> Option<&Member> {
        self.picked_on(Tab::Members, self.overview.members())
    }

    pub fn claim(&self) -> Option<&ClaimView> {
        self.picked_on(Tab::Claims, &self.overview.claims)
    }

    pub fn task(&self) -> Option<&Task> {
        self.picked_on(Tab::Tasks, &self.overview.tasks)
    }

    pub fn offer(&self) -> Option<&Offer> {
        self.picked_on(Tab::Files, &self.overview.files)
    }

    /// The picked message of the timeline, the inbox or a search.
    pub fn message(&self) -> Option<&MessageView> {
        match self.tab {
            Tab::Timeline => self
                .index_of(self.position.picked)
                .map(|index| &self.entries()[index].message),
            Tab::Search => match self.hits().get(self.picked)? {
                Hit::Message(message) => Some(message),
                Hit::Task(_) | Hit::Note(_) => None,
            },
            _ => self
                .picked_on(Tab::Inbox, &self.overview.inbox)
                .map(|owed| &owed.message),
        }
    }
}
