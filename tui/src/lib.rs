//! The terminal client.
//!
//! One thread owns the `UiState`, which is all that is on screen, and never waits for the daemon: it takes
//! `Event`s, lets `input` and `actions` change the state, and has `views` draw it. The threads of `fetching`
//! fetch what the operator is looking at, and `jobs` carry out what the operator asks for.
//!
//! It reaches the node only through [`parlor_api`]. Text that names a command comes from the program that
//! [runs](run) it, as a [`Wording`].

mod actions;
mod composer;
mod dialogs;
mod editor;
mod fetching;
mod input;
mod jobs;
mod keys;
mod overview;
mod screen;
mod state;
mod styling;
mod views;

use std::{
    io,
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    time::Duration,
};

use fetching::{Event, Fetchers};
use jobs::Jobs;
use parlor_api::{
    Client, Code, Error, Explain, Result,
    rooms::{self, Invited},
    terminal::{LoadState, SaveState},
};
use parlor_sync::RoomId;
use screen::Screen;
use state::UiState;

/// So that a flood of events cannot keep the screen from being drawn.
const EVENTS_PER_FRAME: usize = 256;

/// How the program around the client words what names its own commands.
#[derive(Clone, Copy)]
pub struct Wording {
    /// An error's cause, and what to do about it.
    pub error: fn(&Error) -> String,
    /// What a ticket opens, and how it is used.
    pub ticket: fn(&Invited) -> String,
}

/// Takes over the terminal until the operator quits. `on_lost_draft` gets each draft that the node could not
/// store then.
pub fn run(
    mut client: Client,
    room: Option<String>,
    wording: Wording,
    on_lost_draft: impl Fn(&str),
) -> Result<()> {
    let mut saved = client.call(&LoadState)?;
    saved.room = room_to_open(&mut client, room)?.or(saved.room);

    let (sender, events) = mpsc::channel();
    let jobs = Jobs::new(client.clone(), sender.clone());
    let mut ui = UiState::new(&mut client, saved, jobs, wording)?;
    let mut fetchers = Fetchers::start(&client, &sender);
    let shown = Screen::open(sender)
        .and_then(|mut screen| show(&mut ui, &mut screen, &mut fetchers, &events));
    wait_for_posts(&mut ui, &events);
    save(&ui, &mut client, on_lost_draft);
    shown.explain(Code::Failed, "cannot use the terminal")
}

/// The room that was named, or else the one that is bound to this folder.
fn room_to_open(client: &mut Client, named: Option<String>) -> Result<Option<RoomId>> {
    let mut find = |room: String| {
        let status = client.call(&rooms::Status { room })?;
        Ok(status.summary.name.room)
    };
    match named {
        Some(room) => find(room).map(Some),
        None => Ok(find(".".to_owned()).ok()),
    }
}

fn show(
    ui: &mut UiState,
    screen: &mut Screen,
    fetchers: &mut Fetchers,
    events: &Receiver<Event>,
) -> io::Result<()> {
    while !ui.quitting {
        screen.draw(ui)?;
        fetchers.follow(ui);
        let first = match events.recv_timeout(ui.drawn.stale_in.unwrap_or(Duration::MAX)) {
            Err(RecvTimeoutError::Disconnected) => break,
            first => first.ok(),
        };
        let waiting = first.into_iter().chain(events.try_iter());
        for event in waiting.take(EVENTS_PER_FRAME) {
            if matches!(event, Event::Changed(_) | Event::Done(..)) {
                fetchers.refresh();
            }
            ui.take(event);
        }
    }
    Ok(())
}

/// A post that fails becomes a draft again, and is then saved with the others.
fn wait_for_posts(ui: &mut UiState, events: &Receiver<Event>) {
    while ui.sending > 0 {
        match events.recv() {
            Ok(event @ Event::Posted(..)) => ui.take(event),
            Ok(_) => {}
            Err(_) => break,
        }
    }
}

fn save(ui: &UiState, client: &mut Client, on_lost_draft: impl Fn(&str)) {
    client.starts = false;
    let save = SaveState(ui.saved_state());
    if client.call(&save).is_ok() {
        return;
    }
    for (_, draft) in &save.0.drafts {
        if !draft.is_empty() {
            on_lost_draft(draft);
        }
    }
}
