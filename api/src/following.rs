//! Following a node's [events](crate::events).

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{call, events::Event};

/// Reports events for as long as the caller listens. An agent gets only those of the rooms that reach it.
///
/// The first report is empty. Whatever changes after it has an event, so read what is there only then.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Follow;
call!(Follow, "events/follow", Anyone => (), progress Vec<Event>, waits |_| Duration::MAX);
