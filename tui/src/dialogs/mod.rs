//! What is laid over the views: a form to fill in, or a page to read.

mod claims;
mod files;
mod form;
pub mod pages;
mod rooms;
pub mod tasks;
mod trust;

pub use form::Form;
pub use trust::grouped;

use super::{jobs::JobId, keys::Ask, state::UiState, styling::Row};

pub enum Dialog {
    Form(Form),
    Page(Page),
}

pub struct Page {
    pub title: String,
    /// What `y` copies.
    pub copy: Option<String>,
    /// The first row that is shown.
    pub top: usize,
    lay_out: Box<dyn Fn(usize) -> Vec<Row> + Send>,
    /// For the width that it was last drawn at, since a page may be megabytes long.
    rows: Option<(usize, Vec<Row>)>,
}

impl Dialog {
    pub fn waits_for(&self, job: JobId) -> bool {
        matches!(self, Self::Form(form) if form.job == Some(job))
    }
}

impl Page {
    pub fn new(
        title: &str,
        copy: Option<String>,
        lay_out: impl Fn(usize) -> Vec<Row> + Send + 'static,
    ) -> Self {
        Self {
            title: title.to_owned(),
            copy,
            top: 0,
            lay_out: Box::new(lay_out),
            rows: None,
        }
    }

    pub fn rows(&mut self, width: usize) -> &[Row] {
        self.rows.take_if(|(laid_for, _)| *laid_for != width);
        &self
            .rows
            .get_or_insert_with(|| (width, (self.lay_out)(width)))
            .1
    }
}

/// The dialog for what is picked, or why there is none.
pub fn open(ui: &UiState, ask: Ask) -> Result<Dialog, &'static str> {
    let room = ui.room.ok_or("Make or join a room first.");
    let other = ui
        .member()
        .filter(|member| !member.who.is_self())
        .ok_or("Pick another member first.");
    let claim = ui.claim().ok_or("Pick a claim first.");
    let task = ui.task().ok_or("Pick a task first.");
    let offered = ui
        .message()
        .and_then(|message| Some((message.id, message.file.as_ref()?)));
    let offer = ui
        .offer()
        .map(|offer| (offer.id, &offer.file))
        .or(offered)
        .ok_or("Pick a file first.");
    let members = ui.overview.members();
    Ok(Dialog::Form(match ask {
        Ask::Fingerprint => return Ok(Dialog::Page(trust::own(ui))),
        Ask::Create => rooms::create(),
        Ask::Join => rooms::join(),
        Ask::Invite => rooms::invite(room?, ui.wording),
        Ask::Trust if other?.trusted => return Err("You trust this member already."),
        Ask::Trust => trust::add(ui, other?.who.fingerprint),
        Ask::Distrust => trust::remove(
            other?
                .who
                .alias
                .clone()
                .ok_or("You do not trust this member.")?,
        ),
        Ask::Claim => claims::claim(room?),
        Ask::Release => claims::release(room?, claim?),
        Ask::Handoff => claims::hand_off(room?, claim?, members),
        Ask::AddTask => tasks::add(room?, members),
        Ask::Assign => tasks::assign(room?, task?, members),
        Ask::Finish => tasks::finish(room?, task?),
        Ask::Block => tasks::block(room?, task?),
        Ask::CancelTask => tasks::cancel(room?, task?),
        Ask::Fetch => files::fetch(room?, offer?),
        Ask::SendFile => files::send(room?, members),
        Ask::Unsend => files::withdraw(room?, offer?),
    }))
}
