//! Files beside the room.
//!
//! An offer is a message with an attachment: a name, a size and a SHA-256. [`send`] puts a [`sealed`]
//! snapshot on the node's [`shelf`], and [`serve`] gives it to trusted members on streams of their own.
//! [`receive`] has [`download`] bring the bytes, [`verify`] check them on their way into a [`partial`]
//! file, and [`place`] name the result. The [`keeper`] clears the shelf of what is over, and has
//! [`prefetch`] put offers that are addressed here on it. A [`folder`] is one run of bytes throughout.
//!
//! [`confinement`] says which paths any of this may touch, as it does for the [`workspace`] calls of
//! spawned agents.

mod confinement;
mod delivery;
mod disk;
mod download;
mod folder;
mod keeper;
mod meter;
mod offers;
mod partial;
mod place;
mod prefetch;
mod receive;
mod sealed;
mod send;
mod serve;
mod shelf;
mod verify;
mod wire;
mod workspace;

use std::sync::Arc;

use parlor_api::Result;

use crate::core::{Context, Node, Routes};

/// Takes bytes in order, a piece at a time.
type Each<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

pub fn start(node: &Arc<Node>, routes: &mut Routes) {
    let shelf = Arc::new(shelf::Shelf::open(&node.lock()));
    serve::start(node, &shelf);
    keeper::start(node, &shelf);
    let [sending, getting, withdrawing] = [(); 3].map(|()| shelf.clone());
    routes.add(move |cx: &Context, call| send::send(cx, &sending, call));
    routes.add(move |cx: &Context, call| receive::get(cx, &getting, call));
    routes.add(move |cx: &Context, call| send::unsend(cx, &withdrawing, call));
    routes.add(offers::list);
    routes.add(workspace::read);
    routes.add(workspace::list);
    routes.add(workspace::search);
    routes.add(workspace::writable);
}
