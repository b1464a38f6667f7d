//! Results that are too long for a model's turn. Each is a sealed file that only its session opens.

use std::{fs, time::Duration};

use parlor_sync::ShortId;

use crate::{
    Result,
    api::messages::{Stash, Stashed},
    daemon::Context,
    write_atomically,
};

const FOLDER: &str = "artifacts";
const KEPT: Duration = Duration::from_secs(86_400);

pub fn stash(cx: &Context, Stash { text }: Stash) -> Result<ShortId> {
    let folder = cx.node.dir.file(FOLDER);
    let is_old = |file: &fs::DirEntry| {
        file.metadata()
            .and_then(|file| file.modified())
            .is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT))
    };
    fs::read_dir(&folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter(is_old)
        .for_each(|file| _ = fs::remove_file(file.path()));
    let id = ShortId(parlor_crypto::random());
    let sealed = cx.node.identity.derive(FOLDER).seal(cx.caller.session.as_bytes(), text.as_bytes());
    write_atomically(&folder.join(id.to_string()), &sealed).map(|()| id)
}

pub fn fetch(cx: &Context, Stashed { id }: Stashed) -> Result<Option<String>> {
    let sealed = fs::read(cx.node.dir.file(FOLDER).join(id.to_string())).unwrap_or_default();
    let plain = cx.node.identity.derive(FOLDER).open(cx.caller.session.as_bytes(), &sealed);
    Ok(plain.ok().and_then(|plain| String::from_utf8(plain).ok()))
}
