//! `room get`.

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use parlor_api::{
    Code, Result, fail,
    files::{Destination, Get, Got, Phase},
    reasons::FileReason,
};

use super::{
    ByteConsumer,
    blobs::{Blob, BlobState, BlobStore},
    confinement::AllowedPaths,
    destination::{Target, Umask},
    disk::{cannot_write, require_space},
    download::download,
    folder::{self, UnpackOptions},
    offers::{RoomOffer, is_trusted_member},
    partial::Partial,
    progress::{ProgressReporter, TICK, require_caller},
    verify,
};
use crate::core::Context;

pub fn get(cx: &Context, store: &BlobStore, call: Get) -> Result<Got> {
    let allowed = AllowedPaths::new(cx)?;
    // A folder that is not allowed is the first thing to say, whatever is on offer.
    if let Destination::Dir(folder) = &call.to {
        allowed.to_fetch_into(folder, Path::new(""))?;
    }
    let (offer, older) = find_offer(cx, &call)?;
    let target = Target::new(&allowed, &call.to, &offer.file.name)?;
    if let Err(ended) = offer.require_open() {
        Partial::forget(&target.folder, &offer);
        return Err(ended);
    }

    let fetch = Fetch {
        cx,
        store,
        offer: &offer,
        reporter: &ProgressReporter::for_call::<Get>(cx, offer.file.size),
        timeout: call.timeout,
        options: UnpackOptions {
            umask: Umask(call.umask),
            renames_obeyed: allowed.is_agents(),
        },
    };
    let Fetched {
        path,
        resumed,
        renamed,
    } = fetch.save_at(&target)?;
    let marked = Blob::advance(
        &mut cx.node.lock(),
        offer.id,
        BlobState::Whole,
        BlobState::CopiedOut,
    );
    if let Err(error) = marked {
        tracing::warn!(%error, "cannot note that a stored file was taken");
    }
    Ok(Got {
        path,
        offer: offer.view.clone(),
        resumed,
        older,
        renamed,
    })
}

/// Also returns how many older offers of the same name were passed over.
fn find_offer(cx: &Context, call: &Get) -> Result<(RoomOffer, usize)> {
    let state = cx.node.lock();
    let room = state.resolve(&cx.caller, &call.room)?;
    RoomOffer::choose(RoomOffer::named(&state, room, &call.offer)?)
}

struct Fetched {
    path: PathBuf,
    /// How many bytes an earlier attempt had left.
    resumed: u64,
    /// How many entries of a folder got another name.
    renamed: usize,
}

/// One run of `get`.
struct Fetch<'a> {
    cx: &'a Context,
    store: &'a BlobStore,
    offer: &'a RoomOffer,
    reporter: &'a ProgressReporter<'a>,
    timeout: Duration,
    options: UnpackOptions,
}

impl Fetch<'_> {
    fn save_at(&self, target: &Target) -> Result<Fetched> {
        let folder = target.open_folder(self.options.umask)?;
        let mut partial = Partial::open(&folder, self.offer, self.reporter)?;
        let had = partial.output.len();
        if let Err(full) = require_space(&target.folder, self.space_needed().saturating_sub(had)) {
            if had == 0 {
                partial.remove();
            }
            return Err(full);
        }
        let outcome = self.complete(&mut partial, target);
        let is_useless = match &outcome {
            // A file was renamed, and a folder was unpacked from it.
            Ok(_) => self.offer.file.folder,
            // It is wrong, can never be completed, or has filled the disk.
            Err(error) if matches!(error.code, Code::Refused | Code::NotFound | Code::Storage) => {
                true
            }
            Err(_) => partial.output.len() == 0,
        };
        if is_useless {
            partial.remove();
        }
        outcome
    }

    /// A folder is on the disk twice for a moment.
    fn space_needed(&self) -> u64 {
        let copies = if self.offer.file.folder { 2 } else { 1 };
        self.offer.file.size.saturating_mul(copies)
    }

    fn complete(&self, partial: &mut Partial, target: &Target) -> Result<Fetched> {
        let resumed = verify::fill(partial, self.offer, self.reporter, |offset, consume| {
            self.read_from(offset, consume)
        })?;
        require_caller(self.cx)?;
        let (path, renamed) = self.finish(partial, target)?;
        Ok(Fetched {
            path,
            resumed,
            renamed,
        })
    }

    /// From the blob store as far as that goes, and the rest from the sender.
    fn read_from(&self, offset: u64, consume: ByteConsumer) -> Result<()> {
        let node = &self.cx.node;
        let offer = self.offer;
        self.await_prefetch()?;
        let offset = self.read_stored(offset, consume)?;
        if offset == offer.file.size {
            return Ok(());
        }
        if offer.author == node.me {
            fail!(
                NotFound,
                "this node's snapshot of {offer} is lost or damaged. Send it again."
            );
        }
        if !is_trusted_member(&node.lock(), offer.id, offer.author) {
            fail!(FileReason::UntrustedSender {
                room: offer.id.room,
                name: offer.file.name.clone(),
                sender: offer.view.from.clone(),
            });
        }
        download(node, offer, offset, self.timeout, self.reporter, consume)
    }

    /// Returns the offset up to which this node had the bytes undamaged.
    fn read_stored(&self, mut offset: u64, consume: ByteConsumer) -> Result<u64> {
        let blob = Blob::find(&self.cx.node.lock(), self.offer.id)?;
        let whole = blob.filter(|blob| blob.stage.is_whole());
        let Some(reader) = whole.and_then(|blob| self.store.reader(&blob).ok()) else {
            return Ok(offset);
        };
        let mut buffer = Vec::new();
        while let Ok(chunk) = reader.read(offset, buffer)
            && !chunk.is_empty()
        {
            consume(&chunk)?;
            offset += chunk.len() as u64;
            buffer = chunk;
        }
        Ok(offset)
    }

    /// While the offer is flowing into the blob store, there is no point in fetching it a second time.
    fn await_prefetch(&self) -> Result<()> {
        let mut last_done = 0;
        let mut last_progress = Instant::now();
        loop {
            let Some(done) = self.store.arriving.lock().get(&self.offer.id).copied() else {
                return Ok(());
            };
            if done != last_done {
                last_done = done;
                last_progress = Instant::now();
            } else if last_progress.elapsed() > 10 * TICK {
                return Ok(());
            }
            self.reporter.at(Phase::Fetching, done)?;
            thread::sleep(TICK / 50);
        }
    }

    /// Returns the path of the result, and how many entries of a folder got another name.
    fn finish(&self, partial: &Partial, target: &Target) -> Result<(PathBuf, usize)> {
        let folder = partial.folder;
        let file = &partial.output.file;
        if !self.offer.file.folder {
            _ = file.set_permissions(self.options.umask.permissions(false));
            file.sync_all().map_err(cannot_write(&partial.path))?;
            return Ok((target.name(folder, &partial.name, false)?, 0));
        }
        // The lock on the partial file covers this name too.
        let staging = Path::new(&partial.name)
            .with_extension("unpack")
            .into_os_string();
        let clear = || _ = fs::remove_dir_all(folder.path().join(&staging));
        clear();
        folder::unpack(file, folder, &staging, self.options, self.reporter)
            .and_then(|renamed| Ok((target.name(folder, &staging, true)?, renamed)))
            .inspect_err(|_| clear())
    }
}
