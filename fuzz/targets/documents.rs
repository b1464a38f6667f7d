//! Crafted Automerge changes, plain and compressed: the document keeps its honest edit and takes another.

#![no_main]

use parlor_crypto::Hash;
use parlor_sync::documents::{Document, Edit};

// The fuzzer would abort at a panic, and those inside Automerge are meant to be caught.
libfuzzer_sys::fuzz_target!(init: std::panic::set_hook(Box::new(|_| ())), |bytes: &[u8]| {
    let edit = |base: &[Vec<u8>], actor, edit| Document::load(base).0.edit([actor; 16], edit).unwrap().remove(0);
    let honest = edit(&[], 1, Edit { fields: &[("title", Some("kept"))], ..Edit::text("one two") });
    let base = std::slice::from_ref(&honest);
    // A real change with the input laid over it, since its hashes cannot be guessed.
    let mut crafted = edit(base, 2, Edit { fields: &[("title", Some("other"))], ..Edit::text("one three") });
    for splice in bytes.chunks_exact(3) {
        let at = 8 + usize::from(splice[1]) % (crafted.len() - 8);
        match splice[0] % 4 {
            0 => crafted.insert(at, splice[2]),
            1 if crafted.len() > 10 => _ = crafted.remove(at),
            _ => crafted[at] = splice[2],
        }
    }
    let checksum = Hash::of(&crafted[8..]);
    crafted[4..8].copy_from_slice(&checksum.0[..4]);
    let (document, refused) = Document::load(&[honest, crafted, bytes.to_vec()]);
    assert!(refused.iter().all(|(at, _)| *at > 0));
    _ = document.edit([3; 16], Edit::text("one more"));
});
