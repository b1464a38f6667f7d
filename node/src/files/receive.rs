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
};

use super::{
    Each,
    confinement::Bounds,
    disk::{cannot_write, require_space},
    download::download,
    folder::{self, Manner},
    meter::{Meter, TICK, require_caller},
    offers::{Found, is_trusted_member},
    partial::Partial,
    place::{Target, Umask},
    shelf::{Kept, Shelf, Stage},
    verify,
};
use crate::core::Context;

pub fn get(cx: &Context, shelf: &Shelf, call: Get) -> Result<Got> {
    let Get {
        room,
        offer,
        to,
        timeout,
        umask,
    } = call;
    let bounds = Bounds::new(cx)?;
    // A folder that is out of bounds is the first thing to say, whatever is on offer.
    if let Destination::Dir(folder) = &to {
        bounds.to_fetch_into(folder, Path::new(""))?;
    }
    let state = cx.node.lock();
    let (offer, older) = Found::choose(Found::named(
        &state,
        state.resolve(&cx.caller, &room)?,
        &offer,
    )?)?;
    drop(state);
    let target = Target::new(&bounds, &to, &offer.file.name)?;
    offer
        .require_open()
        .inspect_err(|_| Partial::forget(&target.folder, &offer))?;
    let (meter, umask) = (Meter::for_call::<Get>(cx, offer.file.size), Umask(umask));
    let manner = Manner {
        umask,
        disarms: bounds.is_agents(),
    };
    let folder = target.open_folder(umask)?;
    let mut partial = Partial::open(&folder, &offer, &meter)?;
    // A folder is on the disk twice for a moment.
    let needed = offer
        .file
        .size
        .saturating_mul(1 + u64::from(offer.file.folder));
    let had = partial.spool.len();
    if let Err(full) = require_space(&target.folder, needed.saturating_sub(had)) {
        (had == 0).then(|| partial.remove());
        return Err(full);
    }

    let job = Job {
        cx,
        shelf,
        offer: &offer,
        meter: &meter,
        timeout,
    };
    let outcome = verify::fill(&mut partial, &offer, &meter, |offset, each| {
        job.bring(offset, each)
    })
    .and_then(|resumed| require_caller(cx).map(|()| resumed))
    .and_then(|resumed| Ok((resumed, job.finish(&partial, &target, manner)?)));
    let spent = match &outcome {
        Ok(_) => offer.file.folder,
        // It is wrong, can never be completed, or has filled the disk.
        Err(error) if matches!(error.code, Code::Refused | Code::NotFound | Code::Storage) => true,
        Err(_) => partial.spool.len() == 0,
    };
    spent.then(|| partial.remove());
    let (resumed, (path, renamed)) = outcome?;
    if let Err(error) = Kept::advance(&mut cx.node.lock(), offer.id, Stage::Whole, Stage::Taken) {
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

struct Job<'a> {
    cx: &'a Context,
    shelf: &'a Shelf,
    offer: &'a Found,
    meter: &'a Meter<'a>,
    timeout: Duration,
}

impl Job<'_> {
    /// From the shelf as far as that goes, and the rest from the sender.
    fn bring(&self, mut offset: u64, each: Each) -> Result<()> {
        let (node, offer) = (&self.cx.node, self.offer);
        self.await_prefetch()?;
        let kept = Kept::find(&node.lock(), offer.id)?.filter(|kept| kept.stage.is_whole());
        if let Some(reader) = kept.and_then(|kept| self.shelf.reader(&kept).ok()) {
            let mut spare = Vec::new();
            while let Some(chunk) = reader
                .read(offset, spare)
                .ok()
                .filter(|chunk| !chunk.is_empty())
            {
                each(&chunk)?;
                (offset, spare) = (offset + chunk.len() as u64, chunk);
            }
        }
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
            fail!(
                Forbidden,
                "{offer} comes from {}, which is not a member that this node trusts. See `{} room roster {}`.",
                offer.sender(),
                node.dir.command(),
                offer.id.room.short()
            );
        }
        download(node, offer, offset, self.timeout, self.meter, each)
    }

    /// While the offer is flowing onto the shelf, there is no point in fetching it a second time.
    fn await_prefetch(&self) -> Result<()> {
        let mut moved = (0, Instant::now());
        loop {
            let Some(done) = self.shelf.arriving.lock().get(&self.offer.id).copied() else {
                return Ok(());
            };
            if done != moved.0 {
                moved = (done, Instant::now());
            } else if moved.1.elapsed() > 10 * TICK {
                return Ok(());
            }
            self.meter.at(Phase::Fetching, done)?;
            thread::sleep(TICK / 50);
        }
    }

    /// Returns the path of the result, and how many entries of a folder got another name.
    fn finish(
        &self,
        partial: &Partial,
        target: &Target,
        manner: Manner,
    ) -> Result<(PathBuf, usize)> {
        let (folder, file) = (partial.folder, &partial.spool.file);
        if !self.offer.file.folder {
            _ = file.set_permissions(manner.umask.permissions(false));
            file.sync_all().map_err(cannot_write(&partial.path))?;
            return Ok((target.name(folder, &partial.name, false)?, 0));
        }
        // The lock on the partial file covers this name too.
        let staging = Path::new(&partial.name)
            .with_extension("unpack")
            .into_os_string();
        let clear = || _ = fs::remove_dir_all(folder.path().join(&staging));
        clear();
        folder::unpack(file, folder, &staging, manner, self.meter)
            .and_then(|renamed| Ok((target.name(folder, &staging, true)?, renamed)))
            .inspect_err(|_| clear())
    }
}
