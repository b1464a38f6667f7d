//! Making an offer.

use std::{collections::BTreeSet, path::Path, time::Duration};

use parlor_api::{
    Result, fail,
    files::{DEFAULT_TTL, Phase, SendFile, Sent},
    messages::{FileView, Unreached},
    reasons::FileReason,
    trust::Gap,
};
use parlor_crypto::{Hash, PublicKey};
use parlor_sync::{Attachment, Message, Role, RoomId};
use sha2::{Digest, Sha256};

use super::{
    blobs::{Blob, BlobFile, BlobState, BlobStore},
    confinement::{AllowedPaths, Selection},
    delivery,
    disk::shown,
    folder::Source,
    progress::{ProgressReporter, require_caller},
    verify::Sink,
    wire::OfferId,
};
use crate::{
    core::{Change, Context},
    messages::{Operation, compose, gaps},
    sessions::{Recipients, Session},
};

/// An offer that was made. It is what a repeat of the same operation gets.
type Made = (OfferId, FileView);

/// The message that is to carry an offer. It is checked before any file is read.
struct Envelope {
    room: RoomId,
    message: Message,
    recipients: BTreeSet<PublicKey>,
    gaps: Vec<Gap>,
    to_wake: Recipients,
    operation: Option<Operation>,
    /// What the same operation made before.
    earlier: Option<Made>,
}

pub fn send(cx: &Context, store: &BlobStore, call: SendFile) -> Result<Sent> {
    let ttl = call.ttl.unwrap_or(DEFAULT_TTL);
    if ttl.is_zero() {
        fail!(FileReason::ZeroTtl);
    }
    let selection = selection(cx, call.all)?;
    let allowed = AllowedPaths::new(cx)?;
    let path = allowed.absolute(&call.path)?;
    let wait = call.wait;
    let mut envelope = prepare(cx, call, &path, ttl)?;

    let mut left_out = None;
    let (offer, file) = match envelope.earlier.take() {
        Some(earlier) => earlier,
        None => {
            let source = survey(cx, &allowed, &path, selection)?;
            left_out = Some(source.left_out);
            let blob_file = BlobFile::fresh();
            snapshot(cx, store, &blob_file, &source, ttl)
                .and_then(|attachment| announce(cx, &envelope, attachment, &blob_file))
                .inspect_err(|_| store.free(&blob_file))?
        }
    };
    store.changed.notify_one();
    let mut sent = Sent {
        id: offer.id,
        file,
        gaps: envelope.gaps,
        unreached: Unreached::default(),
        left_out,
    };
    if let Some(limit) = wait {
        delivery::wait(cx, offer, &sent, envelope.recipients, limit)
            .map_err(|error| error.with_data(&sent))?;
    }
    sent.unreached = envelope
        .to_wake
        .check(&cx.node, envelope.room, &cx.caller.session);
    Ok(sent)
}

fn selection(cx: &Context, wants_all: bool) -> Result<Selection> {
    if wants_all {
        cx.require_operator()?;
        Ok(Selection::Everything)
    } else if cx.caller.agent {
        Ok(Selection::AgentReads)
    } else {
        Ok(Selection::Unignored)
    }
}

fn prepare(cx: &Context, call: SendFile, path: &Path, ttl: Duration) -> Result<Envelope> {
    let state = cx.node.lock();
    let room = state.resolve(&cx.caller, &call.room)?;
    state.require(room, Role::Member)?;

    let verb = if call.all { "send all" } else { "send" };
    let request = (
        verb,
        room.id,
        path.as_os_str().as_encoded_bytes(),
        &call.draft,
        ttl,
    );
    let op = call.draft.op.as_ref();
    let operation = op.map(|op| Operation::of_session(&state, &cx.caller.session, op, &request));
    let earlier = match &operation {
        Some(operation) => operation.recall(&state)?,
        None => None,
    };

    let message = compose(&state, room, &Session::of(&state, &cx.caller)?, call.draft)?;
    if call.wait.is_some() && message.to.is_empty() {
        fail!(FileReason::NobodyToWaitFor);
    }
    let members = message
        .to
        .iter()
        .filter_map(|to| room.member(to.fingerprint));
    let recipients: BTreeSet<PublicKey> = members.filter(|member| *member != state.me).collect();
    let gaps = gaps(&state, room, &recipients);
    Ok(Envelope {
        room: room.id,
        to_wake: Recipients::of_urgent(&state, room, &message),
        message,
        recipients,
        gaps,
        operation,
        earlier,
    })
}

fn survey<'a>(
    cx: &Context,
    allowed: &'a AllowedPaths,
    path: &Path,
    selection: Selection,
) -> Result<Source<'a>> {
    let top = allowed.to_read(path)?;
    if allowed.holds_nodes(&top.path) {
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
        allowed,
        top,
        name,
        selection,
        &ProgressReporter::for_call::<SendFile>(cx, 0),
    )
}

fn snapshot(
    cx: &Context,
    store: &BlobStore,
    blob_file: &BlobFile,
    source: &Source,
    ttl: Duration,
) -> Result<Attachment> {
    let reporter = ProgressReporter::for_call::<SendFile>(cx, source.size);
    let mut writer = store.writer(blob_file, source.size)?;
    let mut hasher = Sha256::new();
    let mut size = 0;
    source.read(&mut |bytes| {
        hasher.update(bytes);
        size += bytes.len() as u64;
        writer.write(bytes)?;
        reporter.at(Phase::Copying, size)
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
    envelope: &Envelope,
    attachment: Attachment,
    blob_file: &BlobFile,
) -> Result<Made> {
    let file = FileView::from(attachment.clone());
    let mut state = cx.node.lock();
    // The same command may have finished while this one took its snapshot.
    if let Some(operation) = &envelope.operation
        && let Some((first, _)) = operation.recall::<Made>(&state)?
    {
        fail!(FileReason::OfferedMeanwhile { id: first.id });
    }
    let message = Message {
        attachment: Some(attachment),
        ..envelope.message.clone()
    };
    let group = state.seal_messages(envelope.room, &[message])?;
    let offer = OfferId {
        room: envelope.room,
        id: group.items[0].entry.id.short(),
    };
    let blob = Blob {
        offer,
        size: file.size,
        until: file.expires,
        stage: BlobState::Snapshot,
        file: blob_file.clone(),
    };
    let made = (offer, file);

    let mut records = vec![blob.put(&state)];
    if let Some(operation) = &envelope.operation {
        records.push(operation.record(&state, &made));
    }
    state.commit(Change {
        local_records: records,
        group: Some(group),
    })?;
    Ok(made)
}
