//! Withdrawing an offer.

use parlor_api::{
    Code, Result, fail,
    files::{Offer, OfferState, Offers, Unsend},
    messages::Draft,
};
use parlor_sync::{Message, RoomId};

use super::{
    blobs::{Blob, BlobStore},
    offers::{RoomOffer, UNSEND},
};
use crate::{
    core::{Context, Locked, Room, State},
    messages::compose,
    sessions::Session,
};

pub fn unsend(cx: &Context, store: &BlobStore, call: Unsend) -> Result<Offers> {
    let state = cx.node.lock();
    let room = state.resolve(&cx.caller, &call.room)?;
    let own = own_offers(&state, room, &call.offer)?;
    let open: Vec<&RoomOffer> = own.iter().rev().filter(|offer| offer.is_open()).collect();
    if open.is_empty() {
        return Ok(Offers {
            files: vec![own[0].view.clone()],
        });
    }

    let session = Session::of(&state, &cx.caller)?;
    let mut messages = Vec::new();
    let mut blobs = Vec::new();
    for offer in &open {
        messages.push(withdrawal(&state, room, &session, offer)?);
        blobs.extend(Blob::find(&state, offer.id)?);
    }
    let room = room.id;
    post_and_free(cx, state, store, room, &messages, &blobs)?;

    let withdrawn = |offer: &RoomOffer| Offer {
        state: OfferState::Withdrawn,
        ..offer.view.clone()
    };
    Ok(Offers {
        files: open.into_iter().map(withdrawn).collect(),
    })
}

/// This node's offers that `name` means, newest first. It is never empty.
fn own_offers(state: &State, room: &Room, name: &str) -> Result<Vec<RoomOffer>> {
    let named = RoomOffer::named(state, room, name)?;
    let (own, others): (Vec<_>, Vec<_>) = named
        .into_iter()
        .partition(|offer| offer.author == state.me);
    if own.is_empty() {
        let offer = &others[0];
        fail!(
            Forbidden,
            "only its sender can withdraw {offer}. Ask {}.",
            offer.sender()
        );
    }
    Ok(own)
}

/// It goes to the offer's recipients, who fetched it at once, so that they free the space too.
fn withdrawal(state: &State, room: &Room, session: &Session, offer: &RoomOffer) -> Result<Message> {
    let row = state.find_message(room, offer.id.id)?;
    let (offered, _) = state.message(room, &row)?;
    let draft = Draft {
        text: format!("Withdrew {offer}."),
        kind: Some(UNSEND.into()),
        ..Draft::default()
    };
    Ok(Message {
        re: Some(offer.id.id),
        to: offered.to,
        ..compose(state, room, session, draft)?
    })
}

/// The files are freed with the state unlocked, since a large one takes a while.
fn post_and_free(
    cx: &Context,
    mut state: Locked,
    store: &BlobStore,
    room: RoomId,
    messages: &[Message],
    blobs: &[Blob],
) -> Result<()> {
    let post = |state: &mut State| {
        let removals = blobs.iter().map(Blob::remove).collect();
        state.post(room, messages, removals).map(drop)
    };
    let free = || blobs.iter().for_each(|blob| store.free(&blob.file));
    let posted = post(&mut state);
    drop(state);
    match posted {
        Ok(()) => {
            free();
            Ok(())
        }
        // The snapshots may be what fills the disk.
        Err(error) if error.code == Code::Storage => {
            free();
            post(&mut cx.node.lock())
        }
        Err(error) => Err(error),
    }
}
