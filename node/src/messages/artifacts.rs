//! Results that are too long for a model's turn. Each is a sealed file that only its session opens.
//!
//! A result can quote anything, so all are dropped whenever something is erased. The call can be repeated.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::Path,
    time::Duration,
};

use parlor_api::{
    Code, Explain, NodeDir, Result, fail,
    messages::{KeepArtifact, ReadArtifact},
    time::Time,
    write_atomically,
};
use parlor_sync::ShortId;

use crate::core::{Context, Node};

const FOLDER: &str = "artifacts";
const KEPT_FOR: Duration = Duration::from_secs(86_400);

pub fn keep(cx: &Context, KeepArtifact { text, age }: KeepArtifact) -> Result<ShortId> {
    // Under the lock, so that the folder does not change while its files are being dropped.
    let state = cx.node.lock();
    let folder = cx.node.dir.file(FOLDER);
    remove_old_files(&cx.node, &folder);

    let may_quote_erased_text = state
        .last_erasure
        .is_some_and(|erasure| erasure.elapsed() <= age);
    let content = if may_quote_erased_text {
        Vec::new()
    } else {
        let key = cx.node.identity.derive(FOLDER);
        key.seal(cx.caller.session.as_bytes(), text.as_bytes())
    };
    let id = ShortId(parlor_crypto::random());
    write_atomically(&folder.join(id.to_string()), &content)?;
    Ok(id)
}

fn remove_old_files(node: &Node, folder: &Path) {
    let Ok(files) = fs::read_dir(folder) else {
        return;
    };
    for file in files.flatten() {
        let modified = file.metadata().and_then(|file| file.modified());
        if modified.is_ok_and(|time| node.clock.since(Time::from(time)) > KEPT_FOR) {
            _ = fs::remove_file(file.path());
        }
    }
}

pub fn fetch(cx: &Context, ReadArtifact { id }: ReadArtifact) -> Result<Option<String>> {
    // Under the lock, so that an erasure which has been applied has also dropped the file.
    let state = cx.node.lock();
    let sealed = match fs::read(cx.node.dir.file(FOLDER).join(id.to_string())) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.explain(Code::Storage, "cannot read the stored result")?,
    };
    if sealed.is_empty() || !state.is_scrubbed() {
        fail!(
            NotFound,
            "that result is no longer kept, since it may quote something that has been erased. Repeat the call that gave it."
        );
    }
    let key = cx.node.identity.derive(FOLDER);
    // It does not open for another session.
    let plain = key.open(cx.caller.session.as_bytes(), &sealed);
    Ok(plain.ok().and_then(|plain| String::from_utf8(plain).ok()))
}

/// Overwrites every result. An empty file stays, by which its session is told what became of it.
pub fn drop_artifacts(dir: &NodeDir) -> Result<()> {
    let drop_all = || match fs::read_dir(dir.file(FOLDER)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        files => files?.try_for_each(|file| overwrite_and_truncate(&file?.path())),
    };
    drop_all().explain(Code::Storage, "cannot overwrite a stored result")
}

fn overwrite_and_truncate(path: &Path) -> io::Result<()> {
    let mut file = File::options().write(true).open(path)?;
    let len = file.metadata()?.len();
    if len > 0 {
        io::copy(&mut io::repeat(0).take(len), &mut file)?;
        file.sync_data()?;
        file.set_len(0)?;
    }
    Ok(())
}
