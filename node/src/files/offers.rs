//! The offers in a room: what they say, whether they still stand, and which one a name means.

use std::fmt;

use itertools::Itertools;
use parlor_api::{
    Result, fail,
    files::{Files, Offer, OfferState, Offers},
    messages::FileView,
    reasons::FileReason,
    text,
};
use parlor_crypto::PublicKey;
use parlor_sync::{Attachment, Message, Role, ShortId};

use super::{blobs::Blob, destination::harmless_name, wire::OfferId};
use crate::core::{Context, Room, Row, State};

/// The type of the message by which a sender, in reply to its own offer, withdraws it.
pub const UNSEND: &str = "unsend";
/// How many offers an error names.
const NAMED: usize = 20;

/// A readable offer. It prints as its name, quoted.
#[derive(Clone)]
pub struct RoomOffer {
    pub id: OfferId,
    pub author: PublicKey,
    pub file: Attachment,
    pub view: Offer,
}

impl RoomOffer {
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
        let shown = FileView::from(file.clone());
        let offer_state = state_of(state, room, id, author, &shown)?;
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
            state: offer_state,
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
            fail!(nothing_offered(state, room, name));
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
            let choices = named.iter().take(NAMED).map(|offer| {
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
                text::listed(choices)
            );
        }
        Ok((named.swap_remove(0), named.len()))
    }

    pub fn is_open(&self) -> bool {
        matches!(self.view.state, OfferState::Offered | OfferState::Stored)
    }

    pub fn require_open(&self) -> Result<()> {
        let sender = self.sender();
        let expires = self.view.file.expires;
        match self.view.state {
            OfferState::Withdrawn => fail!(
                NotFound,
                "{self} was withdrawn. Ask {sender} to send it again."
            ),
            OfferState::Expired => {
                fail!(
                    NotFound,
                    "{self} expired {}. Ask {sender} to send it again.",
                    expires.relative()
                )
            }
            OfferState::Offered | OfferState::Stored => Ok(()),
        }
    }

    pub fn sender(&self) -> String {
        self.view.from.name()
    }
}

impl fmt::Display for RoomOffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::quote_within(&self.file.name, 200).0)
    }
}

fn state_of(
    state: &State,
    room: &Room,
    id: OfferId,
    author: PublicKey,
    file: &FileView,
) -> Result<OfferState> {
    let withdraws = |reply: Row| {
        room.replica.author(reply.slot.origin) == author
            && state
                .message(room, &reply)
                .is_ok_and(|(reply, _)| reply.kind == UNSEND)
    };
    Ok(if state.rows(room).replies(id.id).any(withdraws) {
        OfferState::Withdrawn
    } else if file.expires <= state.certain_time() {
        OfferState::Expired
    } else if Blob::find(state, id)?.is_some_and(|blob| blob.stage.is_whole()) {
        OfferState::Stored
    } else {
        OfferState::Offered
    })
}

fn nothing_offered(state: &State, room: &Room, name: &str) -> FileReason {
    let offers = RoomOffer::each(state, room, state.rows(room).attachments()).flatten();
    let names = offers
        .filter(RoomOffer::is_open)
        .map(|offer| offer.file.name);
    FileReason::NotOffered {
        room: room.id,
        name: name.to_owned(),
        on_offer: names.unique().take(NAMED).collect(),
        has_unreadable: room.unreadable() > 0,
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
    let offers = RoomOffer::each(&state, room, state.rows(room).attachments());
    let mut files: Vec<Offer> = offers
        .filter_ok(|offer| all || offer.is_open())
        .map_ok(|offer| offer.view)
        .try_collect()?;
    files.reverse();
    Ok(Offers { files })
}
