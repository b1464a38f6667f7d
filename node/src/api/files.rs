//! Files beside the room.
