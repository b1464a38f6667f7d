//! Makes a folder from a peer's bytes. They match the announced hash, which makes them no more honest.

use std::{
    ffi::{OsStr, OsString},
    fs::File,
    io::{self, BufRead, BufReader, ErrorKind, Write},
    path::{Path, PathBuf},
};

use futures::{executor::block_on, io::AllowStdIo};
use parlor_api::{Code, Error, Result, files::Phase};
use parlor_platform::{
    files::{OsStrExt, sync_tree},
    open_folder::OpenFolder,
};

use super::{Entry, Kind, MAX_DEPTH, MAX_ENTRIES, MAX_FRAME, stays_inside};
use crate::{
    files::{
        confinement::FoldedName,
        destination::{LONGEST_NAME, Umask},
        disk::{cannot_write, shown},
        progress::ProgressReporter,
        sealed::CHUNK,
    },
    net::framing,
};

/// How a folder's entries are to be made.
#[derive(Clone, Copy)]
pub struct UnpackOptions {
    pub umask: Umask,
    /// Whether a name that programs obey gets a `_` before it.
    pub renames_obeyed: bool,
}

/// Creates `name` in `parent`, and has all of it on disk when it returns. `packed` is read from where it
/// stands. Returns how many entries got another name.
pub fn unpack(
    packed: &File,
    parent: &OpenFolder,
    name: &OsStr,
    options: UnpackOptions,
    reporter: &ProgressReporter,
) -> Result<usize> {
    let path = parent.path().join(name);
    let written = cannot_write(&path);
    let top = parent
        .create_folder(name, Some(&options.umask.permissions(true)))
        .map_err(&written)?;
    // Opened first, so that a sync through it reports every failed write since.
    let opened = top.handle().try_clone().map_err(&written)?;
    let mut unpacker = Unpacker {
        input: BufReader::with_capacity(CHUNK, packed),
        folders: vec![top],
        made: Vec::new(),
        done: 0,
        renamed: 0,
        options,
        reporter,
    };
    let mut count = 0;
    while !unpacker.input.fill_buf().map_err(&written)?.is_empty() {
        count += 1;
        if count > MAX_ENTRIES {
            return Err(malformed("it has too many entries"));
        }
        unpacker.entry()?;
    }
    sync_tree(&opened, &unpacker.made).map_err(written)?;
    Ok(unpacker.renamed)
}

struct Unpacker<'a> {
    input: BufReader<&'a File>,
    /// The top, and each folder down to the last that was made.
    folders: Vec<OpenFolder>,
    /// The files and folders, which are to be synced.
    made: Vec<PathBuf>,
    done: u64,
    renamed: usize,
    options: UnpackOptions,
    reporter: &'a ProgressReporter<'a>,
}

impl Unpacker<'_> {
    fn entry(&mut self) -> Result<()> {
        let Entry { depth, name, kind } = self.read_entry()?;
        self.folders.truncate(depth + 1);
        let offered = OsStr::from_bytes(&name);
        let name = self.name_for(offered);
        let parent = &self.folders[depth];
        let path = parent.path().join(&name);
        // Each way to create refuses a name that is taken, by a link above all.
        let failed = |error: io::Error| match error.kind() {
            ErrorKind::AlreadyExists => malformed(format_args!(
                "{} is in it twice, as this disk sees it",
                shown(offered.as_ref())
            )),
            _ => cannot_write(&path)(error),
        };
        match kind {
            Kind::Link(target) => {
                return parent
                    .create_link(&name, OsStr::from_bytes(&target))
                    .map_err(failed);
            }
            Kind::Folder => {
                let permissions = self.options.umask.permissions(true);
                let folder = parent
                    .create_folder(&name, Some(&permissions))
                    .map_err(failed)?;
                self.folders.push(folder);
            }
            Kind::File { size, executable } => {
                let file = parent.create_file(&name).map_err(failed)?;
                _ = file.set_permissions(self.options.umask.permissions(executable));
                self.content(file, &path, size)?;
            }
        }
        self.made.push(path);
        self.reporter.at(Phase::Unpacking, self.done)
    }

    /// The next entry, if it has a place inside the folder and cannot lead out of it.
    fn read_entry(&mut self) -> Result<Entry> {
        let frame = block_on(framing::read(
            &mut AllowStdIo::new(&mut self.input),
            MAX_FRAME,
        ));
        let entry: Entry = frame.map_err(|_| malformed("an entry is malformed"))?;
        let name = &entry.name[..];
        let quoted = || shown(OsStr::from_bytes(name).as_ref());
        let is_plain =
            !matches!(name, b"" | b"." | b"..") && !name.contains(&b'/') && !name.contains(&0);
        if !is_plain || entry.depth > MAX_DEPTH || entry.depth >= self.folders.len() {
            return Err(malformed(format_args!(
                "{} has no place inside it",
                quoted()
            )));
        }
        if let Kind::Link(target) = &entry.kind
            && !stays_inside(entry.depth, target)
        {
            return Err(malformed(format_args!(
                "the link {} may point outside it",
                quoted()
            )));
        }
        Ok(entry)
    }

    fn name_for(&mut self, offered: &OsStr) -> OsString {
        if !self.options.renames_obeyed || !FoldedName::of(offered).is_obeyed() {
            return offered.to_owned();
        }
        self.renamed += 1;
        let name = format!("_{}", offered.to_string_lossy());
        parlor_api::text::clip(&name, LONGEST_NAME).into()
    }

    fn content(&mut self, mut file: File, path: &Path, mut left: u64) -> Result<()> {
        while left > 0 {
            let buffered = self.input.fill_buf().map_err(cannot_write(path))?;
            let len = left.min(buffered.len() as u64) as usize;
            if len == 0 {
                return Err(malformed("it ends in the middle of a file"));
            }
            file.write_all(&buffered[..len])
                .map_err(cannot_write(path))?;
            self.input.consume(len);
            left -= len as u64;
            self.done += len as u64;
            self.reporter.at(Phase::Unpacking, self.done)?;
        }
        Ok(())
    }
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    Code::Refused.error(format_args!(
        "the folder cannot be unpacked: {cause}. Nothing of it was kept. Ask its sender for another."
    ))
}

#[cfg(test)]
mod tests {
    use std::{fs, io::Seek};

    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    fn entry() -> impl Strategy<Value = Vec<u8>> {
        let name = prop_oneof![12 => "[a-f]", 1 => "(\\.\\.|\\.|a|b|/){0,3}"];
        let kind = prop_oneof![
            Just(()).prop_map(|()| Kind::Folder),
            Just(()).prop_map(|()| Kind::File {
                size: 0,
                executable: false
            }),
            "((\\.\\.|\\.|[a-f])/){0,2}(\\.\\.|\\.|[a-f])"
                .prop_map(|to| Kind::Link(to.into_bytes().into())),
        ];
        let framed = (prop_oneof![3 => Just(0), 1 => 0..3usize], name, kind).prop_map(
            |(depth, name, kind)| {
                framing::encode(&Entry {
                    depth,
                    name: name.into_bytes().into(),
                    kind,
                })
            },
        );
        prop_oneof![30 => framed, 1 => vec(any::<u8>(), 0..12)]
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

        #[test]
        fn nothing_lands_or_points_outside(entries in vec(entry(), 0..6)) {
            let around = tempfile::tempdir().unwrap();
            let mut packed = tempfile::tempfile().unwrap();
            packed.write_all(&entries.concat()).and_then(|()| packed.rewind()).unwrap();
            let top = around.path().canonicalize().unwrap().join("top");
            let parent = OpenFolder::open(top.parent().unwrap()).unwrap();
            let options = UnpackOptions { umask: Umask(0o22), renames_obeyed: false };
            let outcome = unpack(&packed, &parent, "top".as_ref(), options, &ProgressReporter::new(0, |_| Ok(())));
            prop_assert!(outcome.err().is_none_or(|error| error.code == Code::Refused));
            prop_assert_eq!(fs::read_dir(around.path()).unwrap().count(), 1);
            for made in walkdir::WalkDir::new(&top) {
                let real = made.unwrap().path().canonicalize();
                prop_assert!(real.as_ref().ok().is_none_or(|real| real.starts_with(&top)), "{real:?}");
            }
        }
    }
}
