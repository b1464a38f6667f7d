//! What every feature builds on. It imports none of them.
//!
//! A [`Node`] holds the [`State`] behind one lock, with the network, the [`Clock`] and the work that runs in
//! the background. A feature adds its calls to the [`Routes`], gets a [`Context`] with each, changes the state
//! by committing a [`Change`], and follows the [`Events`] that commits emit.

mod background;
mod bindings;
mod clock;
mod context;
mod events;
mod gaps;
mod message_limits;
mod message_view;
mod naming;
mod node;
pub mod peers;
mod posting;
mod routes;
mod state;
mod titles;
mod trust;

pub use background::Background;
pub use bindings::BINDINGS;
pub use clock::{Clock, SystemClock};
pub use context::{Connection, Context};
pub use events::{Events, Subscription};
pub use message_limits::check_message;
pub use node::{FeatureStates, Locked, Node, NodeSettings};
pub use routes::Routes;
pub use state::*;
pub use titles::{open_title, seal_title};
