//! Prints each room's newest message whenever its messages change.
//!
//! Run it with `cargo run -p parlor-api --example follow`, and with `parlor` on `PATH`.

use parlor_api::{
    Caller, Client, Home, NodeDir, Result, events::Event, following::Follow, messages::Read,
    text::quote,
};

fn main() -> Result<()> {
    let node = Home::locate()?.node(NodeDir::DEFAULT)?;
    let mut follower = Client::new(node, Caller::terminal());
    // A client makes one call at a time, so reading takes a second one.
    let mut reader = follower.clone();
    follower.stream(&Follow, |events| {
        for event in events {
            if let Event::Messages { room } = event {
                print_newest(&mut reader, room.to_string())?;
            }
        }
        Ok(())
    })
}

fn print_newest(client: &mut Client, room: String) -> Result<()> {
    // A glance leaves the message unread in the inbox.
    let newest = Read {
        room,
        limit: 1,
        glance: true,
        ..Read::default()
    };
    for message in client.call(&newest)?.messages {
        println!("{}: {}", message.from(), quote(&message.text));
    }
    Ok(())
}
