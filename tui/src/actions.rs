//! What each action does to the UI state.

use parlor_api::{
    claims::Renew,
    messages::{MessageView, Show},
    nodes,
    text::printable_text,
    workplace::{Ack, TaskAction},
};
use parlor_sync::ShortId;

use super::{
    dialogs::{self, Dialog, pages, tasks},
    jobs::{Job, Outcome},
    keys::{Action, Move},
    state::{Hit, Tab, UiState},
    styling::{GOOD, WARN},
};

/// Sorts before every message.
const BEGINNING: ShortId = ShortId([0; 15]);
const COPIED: &str = "Copied, if this terminal lets programs write to the clipboard.";

impl UiState {
    pub fn act(&mut self, action: Action) {
        match action {
            Action::Move(step) => self.step(step),
            Action::SwitchTab(tab) => self.switch_tab(tab),
            Action::NextTab => self.step_tab(true),
            Action::PreviousTab => self.step_tab(false),
            Action::NextRoom => self.step_room(true),
            Action::PreviousRoom => self.step_room(false),
            Action::Room(index) => self.enter_room_at(index),
            Action::Pick(index) => self.pick(index),
            Action::PickMessage(id) if self.position.picked == Some(id) => self.open(),
            Action::PickMessage(id) => self.position.picked = Some(id),
            Action::Back => self.back(),
            Action::Open => self.open(),
            Action::Help => self.show(pages::keys()),
            Action::Quit => self.quit(),
            Action::Repaint => self.repaint = true,
            Action::StartNode => self.start_node(),
            Action::Send => self.send(),
            Action::NewLine => self.composer().0.editor.insert("\n"),
            Action::Complete => self.complete(None),
            Action::Urgent => self.composer().0.urgent ^= true,
            Action::Kind => self.composer().0.next_kind(),
            Action::Reply => self.reply(),
            Action::Acknowledge => self.with_message(acknowledge),
            Action::Copy => self.copy(),
            Action::Mention => self.mention(),
            Action::Submit => self.submit(),
            Action::Ask(ask) => match dialogs::open(self, ask) {
                Ok(dialog) => self.dialog = Some(dialog),
                Err(why_not) => self.say(why_not, WARN),
            },
            Action::Renew => self.renew(),
            Action::ClaimTask => self.claim_task(),
        }
    }

    fn step_tab(&mut self, forward: bool) {
        let index = next_in_ring(self.tab as usize, forward, Tab::ALL.len());
        self.switch_tab(Tab::ALL[index]);
    }

    fn step_room(&mut self, forward: bool) {
        let from = self.room_index().unwrap_or(0);
        self.enter_room_at(next_in_ring(from, forward, self.overview.rooms.len()));
    }

    fn enter_room_at(&mut self, index: usize) {
        if let Some(room) = self.overview.rooms.get(index) {
            self.enter(Some(room.name.room));
        }
    }

    fn start_node(&mut self) {
        self.start(Job::say(nodes::Status, |node| {
            format!("Node `{}` is running.", node.name)
        }));
    }

    fn claim_task(&mut self) {
        if let Some((room, task)) = self.room.zip(self.task()) {
            self.start(tasks::act(room, task.id, TaskAction::Claim { ttl: None }));
        }
    }

    fn step(&mut self, step: Move) {
        let completions = self.completions().len();
        let page = self.drawn.page.max(1);
        let is_line = matches!(step, Move::Up | Move::Down);
        match &mut self.dialog {
            Some(Dialog::Form(form)) => {
                form.field = next_in_ring(form.field, step != Move::Up, form.fields.len())
            }
            Some(Dialog::Page(shown)) => shown.top = moved(shown.top, step, page, usize::MAX),
            None if completions > 0 && is_line => {
                let composer = self.composer().0;
                composer.pick = next_in_ring(composer.pick, step == Move::Down, completions);
            }
            None if self.tab == Tab::Timeline => {
                if !(self.is_following()
                    && is_line
                    && self.composer().0.editor.change_line(step == Move::Up))
                {
                    self.browse(step);
                }
            }
            None => {
                self.searching = step == Move::Up && self.picked == 0;
                self.picked = moved(
                    self.picked,
                    step,
                    page,
                    self.row_ids().len().saturating_sub(1),
                );
            }
        }
    }

    /// Moves through the timeline. A step past the newest message goes back to the composer.
    pub fn browse(&mut self, step: Move) {
        let count = self.entries().len();
        let picked = self.index_of(self.position.picked);
        let newer = matches!(&self.timeline, Some(Ok(timeline)) if timeline.newer);
        let last = if newer {
            count.saturating_sub(1)
        } else {
            count
        };
        self.position.picked = match step {
            Move::First => Some(BEGINNING),
            Move::Last => None,
            _ => {
                let to = moved(picked.unwrap_or(count), step, self.drawn.page.max(1), last);
                self.entries().get(to).map(|entry| entry.message.id)
            }
        };
    }

    fn pick(&mut self, index: usize) {
        if let Some(Dialog::Form(form)) = &mut self.dialog {
            form.field = index;
        } else if self.tab == Tab::Timeline {
            self.complete(Some(index));
        } else {
            self.picked = index;
            self.searching = false;
        }
    }

    fn back(&mut self) {
        if self.dialog.is_some() {
            self.dialog = None;
        } else if self.tab != Tab::Timeline || self.position.picked.is_some() {
            self.go_to_composer();
        } else if self.composer().0.re.take().is_some() {
            self.composer().0.kind = None;
        } else {
            // With no message to pick, it is still a way to the keys for browsing.
            self.position.picked = Some(
                self.entries()
                    .last()
                    .map_or(BEGINNING, |entry| entry.message.id),
            );
        }
    }

    fn go_to_composer(&mut self) {
        self.switch_tab(Tab::Timeline);
        self.position.picked = None;
    }

    fn open(&mut self) {
        let Some(room) = self.room else { return };
        let job = match (self.tab, self.hits().get(self.picked)) {
            (Tab::Search, hit) if self.searching => return self.searching = hit.is_none(),
            (Tab::Timeline, _) => self.message().map(pages::thread),
            (Tab::Tasks, _) => self.task().map(|task| pages::task(room, task.id)),
            (Tab::Search, Some(Hit::Task(task))) => Some(pages::task(room, task.id)),
            (Tab::Search, Some(Hit::Note(note))) => Some(pages::note(room, note.name.clone())),
            _ => {
                let Some(&MessageView { room, id, .. }) = self.message() else {
                    return;
                };
                self.enter(Some(room));
                self.switch_tab(Tab::Timeline);
                self.position.picked = Some(id);
                self.position.bottom = None;
                None
            }
        };
        if let Some(job) = job {
            self.start(job);
        }
    }

    fn quit(&mut self) {
        if self.transfers.is_empty() {
            self.quitting = true;
        } else {
            // Forgetting them is what lets the second press through.
            self.transfers.clear();
            self.say(
                "A file is still on its way. Press the key again to stop it and quit.",
                WARN,
            );
        }
    }

    fn send(&mut self) {
        let (composer, overview) = self.composer();
        if let Some(((draft, taken), room)) = composer.take(overview.members()).zip(self.room) {
            self.sending += 1;
            self.position.divider = None;
            self.jobs.post(room, draft, taken);
        }
    }

    fn complete(&mut self, clicked: Option<usize>) {
        let names = self.completions();
        let (composer, _) = self.composer();
        if let Some(name) = names
            .get(clicked.unwrap_or(composer.pick))
            .or(names.first())
        {
            composer.complete(name);
        }
    }

    fn reply(&mut self) {
        let Some(message) = self.message().cloned() else {
            return;
        };
        self.enter(Some(message.room));
        self.go_to_composer();
        self.composer().0.reply_to(message);
    }

    fn mention(&mut self) {
        let Some(name) = self.member().map(|member| member.who.name()) else {
            return;
        };
        self.go_to_composer();
        let editor = &mut self.composer().0.editor;
        let before = format!("@{name} {}", editor.halves().0);
        editor.replace_before(editor.halves().0.len(), &before);
    }

    fn copy(&mut self) {
        let Some(Dialog::Page(page)) = &self.dialog else {
            return self.with_message(copy_whole);
        };
        if let Some(text) = page.copy.clone() {
            self.put_on_clipboard(&text);
        }
    }

    /// Nothing that is copied can act on the terminal that it is pasted into.
    pub fn put_on_clipboard(&mut self, text: &str) {
        self.clipboard = Some(printable_text(text, "\t"));
        self.say(COPIED, GOOD);
    }

    fn submit(&mut self) {
        let Some(Dialog::Form(mut form)) = self.dialog.take() else {
            return;
        };
        match form.submit() {
            Some(Ok(job)) => form.job = Some(self.start(job)),
            Some(Err(error)) => form = form.refused(self.describe(&error)),
            None => {}
        }
        self.dialog = Some(Dialog::Form(form));
    }

    fn renew(&mut self) {
        let Some((room, claim)) = self.room.zip(self.claim()) else {
            return;
        };
        let renew = Renew {
            room: room.to_string(),
            work: claim.work.clone(),
            ..Renew::default()
        };
        self.start(Job::say(renew, |renewed| {
            format!("Renewed {}.", renewed.claim.quoted())
        }));
    }

    fn with_message(&mut self, job: fn(&MessageView) -> Job) {
        if let Some(message) = self.message() {
            self.start(job(message));
        }
    }
}

fn acknowledge(message: &MessageView) -> Job {
    Job::say(
        Ack {
            room: message.room.to_string(),
            id: message.id,
        },
        |_| "Acknowledged.".to_owned(),
    )
}

/// The timeline may hold only the start of a message.
fn copy_whole(message: &MessageView) -> Job {
    let show = Show {
        room: message.room.to_string(),
        id: message.id,
    };
    Job::new(move |client| Ok(Outcome::Copy(client.call(&show)?.message.text)))
}

/// The next or previous of `count` places in a ring.
fn next_in_ring(from: usize, forward: bool, count: usize) -> usize {
    (from + if forward { 1 } else { count.saturating_sub(1) }) % count.max(1)
}

fn moved(from: usize, step: Move, page: usize, last: usize) -> usize {
    let to = match step {
        Move::Up => from.saturating_sub(1),
        Move::Down => from.saturating_add(1),
        Move::PageUp => from.saturating_sub(page),
        Move::PageDown => from.saturating_add(page),
        Move::First => 0,
        Move::Last => last,
    };
    to.min(last)
}
