//! The offers in a room: what they say, whether they still stand, and which one a name means.

use std::fmt;

use itertools::Itertools;
use parlor_api::{
    Result, fail,
    files::{Files, Offer, Offers, Standing},
    messages::FileView,
    text,
};
use parlor_crypto::PublicKey;
use parlor_sync::{Attachment, Message, Role, ShortId};

use super::{place::harmless_name, shelf::Kept, wire::OfferId};
use crate::core::{Context, Room, Row, State};

/// The type of the message by which a sender, in reply to its own offer, withdraws it.
pub const UNSEND: &str = "unsend";
/// How many offers an error names.
const NAMED: usize = 20;

/// A readable offer. It prints as its name, quoted.
#[derive(Clone)]
pub struct Found {
    pub id: OfferId,
    pub author: PublicKey,
    pub file: Attachment,
    pub view: Offer,
}

impl Found {
    /// `None` if the message offers nothing.
    pub fn read(state: &State, room: &Room, row: &Row) -> Result<Option<Self>> {
        let (message, ts) = state.message(room, row)?;
        let Some(file) = message.attachment else {
            return Ok(None);
        };
        let id = OfferId {
            room: room.id,
            id: row.id.short(),
        };
        let author = room.replica.author(row.slot.origin);
        let withdraws = |reply: Row| {
            room.replica.author(reply.slot.origin) == author
                && state
                    .message(room, &reply)
                    .is_ok_and(|(reply, _)| reply.kind == UNSEND)
        };
        let shown = FileView::from(file.clone());
        let standing = if state.rows(room).replies(id.id).any(withdraws) {
            Standing::Withdrawn
        } else if shown.expires <= state.certain_time() {
            Standing::Expired
        } else if Kept::find(state, id)?.is_some_and(|kept| kept.stage.is_whole()) {
            Standing::Stored
        } else {
            Standing::Offered
        };
        let to = message
            .to
            .into_iter()
            .map(|to| state.who_is(to.fingerprint, to.session))
            .collect();
        let view = Offer {
            id: id.id,
            file: shown,
            from: state.who(author),
            to,
            state: standing,
            ts,
        };
        Ok(Some(Self {
            id,
            author,
            file,
            view,
        }))
    }

    /// `None` also once this node is out of the room.
    pub fn by_id(state: &State, offer: OfferId) -> Result<Option<Self>> {
        let room = state
            .find_room(offer.room)
            .filter(|room| room.role().is_some());
        let row = room.and_then(|room| Some((room, state.rows(room).message(offer.id)?)));
        row.map_or(Ok(None), |(room, row)| Self::read(state, room, &row))
    }

    /// The offers among `rows`.
    pub fn each(
        state: &State,
        room: &Room,
        rows: impl IntoIterator<Item = Row>,
    ) -> impl Iterator<Item = Result<Self>> {
        rows.into_iter()
            .filter_map(|row| Self::read(state, room, &row).transpose())
    }

    /// The offer with this id, or all with this name, newest first. It is never empty.
    pub fn named(state: &State, room: &Room, name: &str) -> Result<Vec<Self>> {
        // An id comes first, so that no name can pose as another offer's id.
        if let Some(row) = name
            .parse::<ShortId>()
            .ok()
            .and_then(|id| state.rows(room).message(id))
            && let Some(found) = Self::read(state, room, &row)?
        {
            return Ok(vec![found]);
        }
        let bare = name.trim_end_matches('/');
        let is_meant = |file: Attachment| file.name == name || harmless_name(&file.name) == bare;
        // Names are sealed, so every offer has to be opened. The rest of the work is for those that match.
        let rows: Vec<Row> = state.rows(room).attachments().collect();
        let rows = state.filter_bodies(room, &rows, |plain| {
            Message::decode(plain).is_ok_and(|message| message.attachment.is_some_and(is_meant))
        })?;
        let found: Vec<Self> = Self::each(state, room, rows).try_collect()?;
        if found.is_empty() {
            let others = Self::each(state, room, state.rows(room).attachments()).flatten();
            let open = others.filter(Self::is_open).map(|offer| offer.to_string());
            let unread = if room.unreadable() > 0 {
                " Some messages cannot be read here."
            } else {
                ""
            };
            fail!(
                NotFound,
                "nothing is offered as {} in this room. On offer: {}.{unread} See `{} room files {}`.",
                text::quote(name),
                text::listed(open.unique().take(NAMED)),
                state.dir.command(),
                room.id.short()
            );
        }
        Ok(found)
    }

    /// The newest of `named` that stands, or else the newest, and how many that stand were passed over.
    pub fn choose(mut named: Vec<Self>) -> Result<(Self, usize)> {
        if named.iter().any(Self::is_open) {
            named.retain(Self::is_open);
        }
        if !named
            .iter()
            .filter(|offer| offer.is_open())
            .map(|offer| offer.author)
            .all_equal()
        {
            let each = named.iter().take(NAMED).map(|offer| {
                format!(
                    "{} from {} ({})",
                    offer.id.id,
                    offer.sender(),
                    offer.view.ts.relative()
                )
            });
            fail!(
                Ambiguous,
                "several members offer {}: {}. Give the id.",
                named[0],
                text::listed(each)
            );
        }
        Ok((named.swap_remove(0), named.len()))
    }

    pub fn is_open(&self) -> bool {
        matches!(self.view.state, Standing::Offered | Standing::Stored)
    }

    pub fn require_open(&self) -> Result<()> {
        let (sender, expires) = (self.sender(), self.view.file.expires);
        match self.view.state {
            Standing::Withdrawn => fail!(
                NotFound,
                "{self} was withdrawn. Ask {sender} to send it again."
            ),
            Standing::Expired => {
                fail!(
                    NotFound,
                    "{self} expired {}. Ask {sender} to send it again.",
                    expires.relative()
                )
            }
            Standing::Offered | Standing::Stored => Ok(()),
        }
    }

    pub fn sender(&self) -> String {
        self.view.from.name()
    }
}

impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::quote_within(&self.file.name, 200).0)
    }
}

/// Whether bytes may pass between this node and `peer` at this moment.
pub fn is_trusted_member(state: &State, offer: OfferId, peer: PublicKey) -> bool {
    let both_read = |room: &Room| room.role() > Some(Role::Relay) && room.may_read(&peer);
    state.is_trusted(&peer) && state.find_room(offer.room).is_some_and(both_read)
}

pub fn list(cx: &Context, Files { room, all }: Files) -> Result<Offers> {
    let state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    let offers = Found::each(&state, room, state.rows(room).attachments());
    let mut files: Vec<Offer> = offers
        .filter_ok(|offer| all || offer.is_open())
        .map_ok(|offer| offer.view)
        .try_collect()?;
    files.reverse();
    Ok(Offers { files })
}
