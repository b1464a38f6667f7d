//! Rooms: founding them, who is in them, and what they are called.

mod admitting;
mod bindings;
mod founding;
mod invitations;
mod invite;
mod join;
mod machines;
mod members;
mod problems;
mod protocol;
mod settings;
mod status;
#[cfg(test)]
mod tests;
mod ticket;
mod upgrade;

use std::sync::Arc;

pub use invitations::void_all_tickets;
pub use ticket::Ticket;

use crate::core::{Node, Routes};

pub fn start(node: &Arc<Node>, routes: &mut Routes) {
    machines::announce_kind(&mut node.lock());
    routes.add(founding::create);
    routes.add(settings::set);
    routes.add(invite::invite);
    routes.add(invitations::list);
    routes.add(invitations::revoke);
    routes.add(join::join);
    routes.add(members::leave);
    routes.add(members::remove);
    routes.add(members::set_role);
    routes.add(upgrade::upgrade);
    routes.add(status::list);
    routes.add(status::roster);
    routes.add(status::status);
    routes.add(bindings::bind);

    invite::resume_dialing(node);
    let requests = node.net.accept(protocol::PROTOCOL);
    node.background
        .spawn(admitting::answer_requests(node.clone(), requests));
}
