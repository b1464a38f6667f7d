//! Files beside the room.
//!
//! An offer is a message with an attachment: a name, a size and a SHA-256. [`send`] puts a [`sealed`]
//! snapshot among the node's [`blobs`], and [`serve`] gives it to trusted members on streams of their own.
//! [`receive`] has [`download`] bring the bytes, [`verify`] check them on their way into a [`partial`]
//! file, and [`destination`] name the result. The [`cleaner`] frees the blobs of offers that have ended, and
//! has [`prefetch`] store offers that are addressed here. A [`folder`] is one run of bytes throughout.
//!
//! [`confinement`] says which paths any of this may touch, as it does for the [`workspace`] calls of
//! spawned agents.

mod blobs;
mod cleaner;
mod confinement;
mod delivery;
mod destination;
mod disk;
mod download;
mod folder;
mod offers;
mod partial;
mod prefetch;
mod progress;
mod receive;
mod sealed;
mod send;
mod serve;
#[cfg(test)]
mod tests;
mod unsend;
mod verify;
mod wire;
mod workspace;

use std::sync::Arc;

use blobs::BlobStore;
use parlor_api::Result;

use crate::core::{Context, Node, Routes};

/// Takes bytes in order, a piece at a time.
type ByteConsumer<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

pub fn start(node: &Arc<Node>, routes: &mut Routes) {
    let store = Arc::new(BlobStore::open(&node.lock()));
    serve::start(node, &store);
    cleaner::start(node, &store);
    routes.add(with_store(&store, send::send));
    routes.add(with_store(&store, receive::get));
    routes.add(with_store(&store, unsend::unsend));
    routes.add(offers::list);
    routes.add(workspace::read);
    routes.add(workspace::list);
    routes.add(workspace::search);
    routes.add(workspace::writable);
}

fn with_store<C, R>(
    store: &Arc<BlobStore>,
    handler: fn(&Context, &BlobStore, C) -> R,
) -> impl Fn(&Context, C) -> R + use<C, R> {
    let store = store.clone();
    move |cx, call| handler(cx, &store, call)
}
