//! What a person at a command line can do about each reason for a failure.

mod agents;
mod claims;
mod files;
mod messages;
mod nodes;
mod rooms;
mod sessions;
mod store;
mod trust;
mod work;

use parlor_api::{Error, NodeDir, reasons::Reason};

/// The cause, and then what to do.
pub fn describe(error: &Error) -> String {
    let parlor = NodeDir::command_for(error.node.as_deref().unwrap_or(NodeDir::DEFAULT));
    error.with_remedy(|reason| match reason {
        Reason::Node(reason) => nodes::remedy(reason, &parlor),
        Reason::Store(reason) => store::remedy(reason, &parlor),
        Reason::Trust(reason) => trust::remedy(reason, &parlor),
        Reason::Room(reason) => rooms::remedy(reason, &parlor),
        Reason::Message(reason) => messages::remedy(reason, &parlor),
        Reason::Session(reason) => sessions::remedy(reason, &parlor),
        Reason::Claim(reason) => claims::remedy(reason, &parlor),
        Reason::File(reason) => files::remedy(reason, &parlor),
        Reason::Work(reason) => work::remedy(reason, &parlor),
        Reason::Agent(reason) => agents::remedy(reason, &parlor),
    })
}
