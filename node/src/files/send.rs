//! Making an offer, and taking it back.

use std::{collections::BTreeSet, path::Path, time::Duration};

use parlor_api::{
    Code, Result, fail,
    files::{DEFAULT_TTL, Offer, Offers, Phase, SendFile, Sent, Standing, Unsend},
    messages::{Draft, FileView},
};
use parlor_crypto::{Hash, PublicKey};
use parlor_sync::{Attachment, Message, Role, RoomId};
use sha2::{Digest, Sha256};

use super::{
    confinement::{Bounds, Selection},
    delivery,
    disk::shown,
    folder::Source,
    meter::{Meter, require_caller},
    offers::{Found, UNSEND},
    shelf::{Kept, Shelf, Slot, Stage},
    verify::Sink,
    wire::OfferId,
};
use crate::{
    core::{Change, Context, State},
    messages::{Operation, gaps},
    sessions::Session,
};

pub fn send(cx: &Context, shelf: &Shelf, call: SendFile) -> Result<Sent> {
    let SendFile {
        room,
        path,
        all,
        draft,
        ttl,
        wait,
    } = call;
    let ttl = ttl.unwrap_or(DEFAULT_TTL);
    if ttl.is_zero() {
        fail!(
            Usage,
            "with a --ttl of 0 the offer would be over at once. Give a time such as 2h or 7d."
        );
    }
    if all {
        cx.require_operator()?;
    }
    let bounds = Bounds::new(cx)?;
    let selection = match (bounds.is_agents(), all) {
        (true, _) => Selection::AgentReads,
        (false, true) => Selection::Everything,
        (false, false) => Selection::Unignored,
    };
    let path = bounds.absolute(&path)?;

    let state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    state.require(room, Role::Member)?;
    let verb = if all { "send all" } else { "send" };
    let request = (
        verb,
        room.id,
        path.as_os_str().as_encoded_bytes(),
        &draft,
        ttl,
    );
    let operation = draft
        .op
        .as_ref()
        .map(|op| Operation::of_session(&state, &cx.caller.session, op, &request));
    let earlier = operation
        .as_ref()
        .map(|operation| operation.recall(&state))
        .transpose()?
        .flatten();
    let message = state.compose(room, &Session::of(&state, &cx.caller)?, draft)?;
    if wait.is_some() && message.to.is_empty() {
        fail!(
            Usage,
            "--wait waits until the recipients hold the file, and there are none. Add --to WHO."
        );
    }
    let recipients = message
        .to
        .iter()
        .filter_map(|to| room.member(to.fingerprint));
    let recipients: BTreeSet<PublicKey> = recipients.filter(|member| *member != state.me).collect();
    let (room, gaps) = (room.id, gaps(&state, room, &recipients));
    drop(state);

    let mut left_out = None;
    let (offer, file): (OfferId, FileView) = match earlier {
        Some(earlier) => earlier,
        None => {
            let source = survey(cx, &bounds, &path, selection)?;
            left_out = Some(source.left_out);
            let slot = Slot::fresh();
            let made = snapshot(cx, shelf, &slot, &source, ttl)
                .and_then(|file| announce(cx, room, message, file, &slot, operation));
            made.inspect_err(|_| shelf.free(&slot))?
        }
    };
    shelf.changed.notify_one();
    let sent = Sent {
        id: offer.id,
        file,
        gaps,
        left_out,
    };
    if let Some(limit) = wait {
        delivery::wait(cx, offer, &sent, recipients, limit)
            .map_err(|error| error.with_data(&sent))?;
    }
    Ok(sent)
}

fn survey<'a>(
    cx: &Context,
    bounds: &'a Bounds,
    path: &Path,
    selection: Selection,
) -> Result<Source<'a>> {
    let top = bounds.to_read(path)?;
    if bounds.holds_nodes(&top.path) {
        fail!(
            Forbidden,
            "{} holds the keys of this machine's nodes. Send a folder in it.",
            shown(&top.path)
        );
    }
    let name = path
        .file_name()
        .unwrap_or(&top.name)
        .to_string_lossy()
        .into_owned();
    Source::survey(
        bounds,
        top,
        name,
        selection,
        &Meter::for_call::<SendFile>(cx, 0),
    )
}

fn snapshot(
    cx: &Context,
    shelf: &Shelf,
    slot: &Slot,
    source: &Source,
    ttl: Duration,
) -> Result<Attachment> {
    let meter = Meter::for_call::<SendFile>(cx, source.size);
    let (mut writer, mut hasher, mut size) = (shelf.writer(slot, source.size)?, Sha256::new(), 0);
    source.read(&mut |bytes| {
        hasher.update(bytes);
        size += bytes.len() as u64;
        writer.write(bytes)?;
        meter.at(Phase::Copying, size)
    })?;
    writer.finish()?;
    require_caller(cx)?;
    Ok(Attachment {
        name: source.name.clone(),
        size,
        sha256: Hash(hasher.finalize().into()),
        folder: source.is_folder(),
        expires: cx.node.lock().now().plus(ttl).0.div_ceil(1_000_000),
    })
}

/// The offer and the record of its snapshot reach the disk together.
fn announce(
    cx: &Context,
    room: RoomId,
    message: Message,
    attachment: Attachment,
    slot: &Slot,
    operation: Option<Operation>,
) -> Result<(OfferId, FileView)> {
    let (mut state, file) = (cx.node.lock(), FileView::from(attachment.clone()));
    // The same command may have finished while this one took its snapshot.
    if let Some(operation) = &operation
        && let Some((first, _)) = operation.recall::<(OfferId, FileView)>(&state)?
    {
        fail!(
            OpConflict,
            "another command with this --op has just made offer {}. Use that one.",
            first.id
        );
    }
    let group = state.seal_messages(
        room,
        &[Message {
            attachment: Some(attachment),
            ..message
        }],
    )?;
    let offer = OfferId {
        room,
        id: group.items[0].entry.id.short(),
    };
    let kept = Kept {
        offer,
        size: file.size,
        until: file.expires,
        stage: Stage::Own,
        slot: slot.clone(),
    };
    let made = (offer, file);
    let recorded = operation.map(|operation| operation.record(&state, &made));
    let notes = recorded.into_iter().chain([kept.put(&state)]).collect();
    state
        .commit(Change {
            notes,
            group: Some(group),
        })
        .map(|()| made)
}

pub fn unsend(cx: &Context, shelf: &Shelf, Unsend { room, offer }: Unsend) -> Result<Offers> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    let named = Found::named(&state, room, &offer)?;
    let (own, others): (Vec<_>, Vec<_>) = named
        .into_iter()
        .partition(|offer| offer.author == state.me);
    if own.is_empty() {
        fail!(
            Forbidden,
            "only its sender can withdraw {}. Ask {}.",
            others[0],
            others[0].sender()
        );
    }
    let open: Vec<&Found> = own.iter().rev().filter(|offer| offer.is_open()).collect();
    if open.is_empty() {
        return Ok(Offers {
            files: vec![own[0].view.clone()],
        });
    }
    let session = Session::of(&state, &cx.caller)?;
    let withdrawal = |offer: &&Found| {
        let draft = Draft {
            text: format!("Withdrew {offer}."),
            kind: Some(UNSEND.into()),
            ..Draft::default()
        };
        // Those who fetched it at once are told, so that they free the space too.
        let to = state
            .message(room, &state.find_message(room, offer.id.id)?)?
            .0
            .to;
        Ok(Message {
            re: Some(offer.id.id),
            to,
            ..state.compose(room, &session, draft)?
        })
    };
    let (messages, room) = (
        open.iter().map(withdrawal).collect::<Result<Vec<_>>>()?,
        room.id,
    );
    let kept = open
        .iter()
        .filter_map(|offer| Kept::find(&state, offer.id).transpose());
    let kept = kept.collect::<Result<Vec<Kept>>>()?;
    let record = |state: &mut State| {
        state
            .post(room, &messages, kept.iter().map(Kept::remove).collect())
            .map(drop)
    };
    let recorded = record(&mut state);
    drop(state);
    match recorded {
        Ok(()) => kept.iter().for_each(|kept| shelf.free(&kept.slot)),
        // The snapshots may be what fills the disk.
        Err(error) if error.code == Code::Storage => {
            kept.iter().for_each(|kept| shelf.free(&kept.slot));
            record(&mut cx.node.lock())?;
        }
        Err(error) => return Err(error),
    }
    let withdrawn = |offer: &&Found| Offer {
        state: Standing::Withdrawn,
        ..offer.view.clone()
    };
    Ok(Offers {
        files: open.iter().map(withdrawn).collect(),
    })
}
