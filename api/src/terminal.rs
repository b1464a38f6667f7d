//! What the terminal client needs besides the calls that every client has. Each answer is bounded,
//! however long the room's history is.

use std::time::Duration;

use parlor_sync::{RoomId, ShortId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{DeliveryPosition, Who, call, messages::MessageView, rooms::RoomName, time::Time};

/// Unread messages are counted no further than this.
pub const MANY_UNREAD: usize = 100;

/// Reports at once, and then whenever anything may have changed. A burst of changes is one report.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Watch;
call!(Watch, "seat/watch", Operator => (), progress Changed, waits |_| Duration::MAX);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Changed {
    /// Who has addressed the caller since the last report, and where.
    pub caller: Option<(Who, RoomName)>,
}

/// The messages on either side of one, or the newest. Unlike `room read`, it marks nothing as read.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Timeline {
    pub room: RoomId,
    pub around: Option<ShortId>,
    /// How many on each side.
    pub reach: usize,
}
call!(Timeline, "seat/timeline", Operator => TimelinePage);

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct TimelinePage {
    /// Oldest first.
    pub entries: Vec<Entry>,
    /// Whether more lie after these.
    pub newer: bool,
    /// Of the message that last became readable in the room.
    pub latest: Option<DeliveryPosition>,
    pub first_unseen: Option<ShortId>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    /// Its text may be only the start.
    pub message: MessageView,
    /// The start of the message that it replies to.
    pub question: Option<MessageView>,
    pub replies: usize,
    /// It is addressed to this node, and has not been read.
    pub unread: bool,
}

/// Records what the operator has had on screen.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MarkSeen {
    pub room: RoomId,
    /// The room counts as seen up to here.
    pub upto: Option<DeliveryPosition>,
    pub read: Vec<ShortId>,
}
call!(MarkSeen, "seat/seen", Operator => ());

/// For each room, how many messages have come since it was [`MarkSeen`].
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CountUnseen;
call!(CountUnseen, "seat/unseen", Operator => Vec<(RoomId, usize)>);

/// The sessions that wrote a room's latest messages, the last to speak first.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Speakers {
    pub room: RoomId,
}
call!(Speakers, "seat/voices", Operator => Vec<Speaker>);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Speaker {
    #[serde(flatten)]
    pub who: Who,
    pub ts: Time,
}

/// What the client leaves for its next start. It is stored sealed.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct SavedState {
    pub room: Option<RoomId>,
    pub drafts: Vec<(RoomId, String)>,
}

/// Replaces the room, and the drafts that are listed. An empty draft is dropped.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SaveState(pub SavedState);
call!(SaveState, "seat/keep", Operator => ());

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct LoadState;
call!(LoadState, "seat/recall", Operator => SavedState);
