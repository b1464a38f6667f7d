//! What the operator asks for, carried out off the thread that draws.

use std::{
    sync::mpsc::{self, Sender},
    thread,
};

use parlor_api::{
    Call, Client, Result,
    files::Progress,
    messages::{Draft, Post},
};
use parlor_sync::RoomId;

use super::{composer::Composer, dialogs::Page, fetching::Event};

pub type JobId = u64;
type Work = Box<dyn FnOnce(&mut Client, &dyn Fn(Progress)) -> Result<Outcome> + Send>;

pub struct Job {
    /// Set for a transfer, which goes on in the background under this name.
    pub transfer: Option<String>,
    work: Work,
}

pub enum Outcome {
    Said(String),
    /// There is a new room to go to.
    Entered(RoomId, String),
    Page(Page),
    Copy(String),
}

impl Job {
    pub fn new(work: impl FnOnce(&mut Client) -> Result<Outcome> + Send + 'static) -> Self {
        Self {
            transfer: None,
            work: Box::new(|client, _| work(client)),
        }
    }

    /// One call, and a sentence about its reply.
    pub fn say<C: Call + Send + 'static>(
        call: C,
        say: impl FnOnce(C::Reply) -> String + Send + 'static,
    ) -> Self {
        Self::new(move |client| client.call(&call).map(say).map(Outcome::Said))
    }

    pub fn transfer<C>(name: String, call: C, say: fn(C::Reply) -> String) -> Self
    where
        C: Call<Progress = Progress> + Send + 'static,
    {
        let work = move |client: &mut Client, report: &dyn Fn(Progress)| {
            let reply = client.stream(&call, |progress| {
                report(progress);
                Ok(())
            });
            reply.map(say).map(Outcome::Said)
        };
        Self {
            transfer: Some(name),
            work: Box::new(work),
        }
    }
}

pub struct Jobs {
    client: Client,
    events: Sender<Event>,
    posts: Sender<(RoomId, Draft, Composer)>,
    started: JobId,
}

impl Jobs {
    pub fn new(client: Client, events: Sender<Event>) -> Self {
        let (posts, queue) = mpsc::channel::<(RoomId, Draft, Composer)>();
        let mut poster = client.clone();
        let posted = events.clone();
        // One thread for all posts, so that they keep their order.
        thread::spawn(move || {
            for (room, draft, composer) in queue {
                let result = poster.call(&Post::one(room.to_string(), draft));
                _ = posted.send(Event::Posted(room, composer.into(), result));
            }
        });
        Self {
            client,
            events,
            posts,
            started: 0,
        }
    }

    pub fn post(&self, room: RoomId, draft: Draft, composer: Composer) {
        _ = self.posts.send((room, draft, composer));
    }

    pub fn start(&mut self, job: Job) -> JobId {
        self.started += 1;
        let id = self.started;
        let mut client = self.client.clone();
        let events = self.events.clone();
        thread::spawn(move || {
            let result = (job.work)(&mut client, &|progress| {
                _ = events.send(Event::Progress(id, progress))
            });
            _ = events.send(Event::Done(id, result));
        });
        id
    }
}
