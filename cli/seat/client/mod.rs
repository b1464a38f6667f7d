//! The terminal client.
//!
//! One thread owns the [`Seat`], which is all that is on screen, and never waits for the daemon: it takes
//! [`Event`]s, lets `input` and `actions` change the seat, and has `views` draw it. The threads of the
//! `feed` fetch what the seat is looking at, and `jobs` carry out what the operator asks for.

mod actions;
mod board;
mod composer;
mod dialogs;
mod editor;
mod feed;
mod input;
mod jobs;
mod keys;
mod look;
mod screen;
mod seat;
mod views;

use std::{
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    time::Duration,
};

use feed::{Event, Feed};
use jobs::Jobs;
use parlor_api::{
    Client, Code, Explain, Result, fail, rooms,
    seat::{Desk, Keep, Recall},
};
use screen::Screen;
use seat::Seat;

use crate::app::App;

/// So that a flood of events cannot keep the screen from being drawn.
const EVENTS_PER_FRAME: usize = 256;

pub fn run(app: &App, room: Option<String>) -> Result<()> {
    app.require_operator()?;
    if !super::is_interactive(app) {
        fail!(
            Usage,
            "the client needs a terminal, and has no JSON form. Use `parlor room tail ROOM` instead."
        );
    }
    let mut client = app.client()?;
    let mut desk = recall(&mut client)?;
    let mut find = |room: &str| {
        client.call(&rooms::Status {
            room: room.to_owned(),
        })
    };
    let asked = room
        .map_or_else(|| Ok(None), |room| find(&room).map(Some))?
        .or_else(|| find(".").ok());
    desk.room = asked.map(|status| status.summary.name.room).or(desk.room);

    let (sender, events) = mpsc::channel();
    let jobs = Jobs::new(client.clone(), sender.clone());
    let mut seat = Seat::new(&mut client, desk, jobs)?;
    let mut feed = Feed::start(&client, &sender);
    let shown = Screen::open(sender)
        .and_then(|mut screen| show(&mut seat, &mut screen, &mut feed, &events));
    leave(app, seat, &mut client, &events);
    shown.explain(Code::Failed, "cannot use the terminal")
}

/// The first call, which starts the daemon and so may have to ask for the passphrase.
fn recall(client: &mut Client) -> Result<Desk> {
    match client.call(&Recall) {
        Err(error) if error.code == Code::Locked && client.passphrase_file.is_none() => {
            let prompt = format!("Passphrase of node `{}`: ", client.dir.name);
            client.attach(Some(&crate::input::passphrase(&prompt)?))?;
            client.call(&Recall)
        }
        desk => desk,
    }
}

fn show(
    seat: &mut Seat,
    screen: &mut Screen,
    feed: &mut Feed,
    events: &Receiver<Event>,
) -> std::io::Result<()> {
    while !seat.quitting {
        screen.draw(seat)?;
        feed.follow(seat);
        let first = match events.recv_timeout(seat.drawn.stale_in.unwrap_or(Duration::MAX)) {
            Err(RecvTimeoutError::Disconnected) => break,
            first => first.ok(),
        };
        for event in first
            .into_iter()
            .chain(events.try_iter())
            .take(EVENTS_PER_FRAME)
        {
            if matches!(event, Event::Changed(_)) {
                feed.look_again();
            }
            seat.take(event);
        }
    }
    Ok(())
}

/// Sees messages that are on their way out, and keeps the drafts: with the daemon, or else on screen.
fn leave(app: &App, mut seat: Seat, client: &mut Client, events: &Receiver<Event>) {
    while seat.sending > 0 {
        match events.recv() {
            Ok(event @ Event::Posted(..)) => seat.take(event),
            Ok(_) => {}
            Err(_) => break,
        }
    }
    client.starts = false;
    let keep = Keep(seat.desk());
    if client.call(&keep).is_err() {
        let unsent = keep.0.drafts.iter().filter(|(_, text)| !text.is_empty());
        unsent.for_each(|(_, text)| {
            app.out
                .hint(format!("The node could not keep this draft:\n{text}"))
        });
    }
}
