use crate::{MAX_BODY, MAX_ENTRY, MAX_GROUP_BYTES, MAX_GROUP_ENTRIES, Role};

/// Why an entry is not accepted. Every replica refuses the same entries, so no honest one passes them on.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("it is malformed")]
    Malformed,
    #[error("the entry has {0} bytes, and the limit is {MAX_ENTRY}")]
    Oversized(usize),
    #[error("the body has {0} bytes, and the limit is {MAX_BODY}")]
    OversizedBody(u32),
    #[error("a batch may hold {MAX_GROUP_ENTRIES} entries and {MAX_GROUP_BYTES} bytes of them")]
    OversizedBatch,
    #[error("the entry's signature is not its author's")]
    Forged,
    #[error("a body does not match the hash in its entry")]
    WrongBody,
    #[error("the entry follows one that is not in this room")]
    UnknownAncestor,
    #[error("the entry founds another room")]
    OtherRoom,
    #[error("the entry passes off another member's entry or role as this one's")]
    WrongOwner,
    #[error("its author's role is {has}, and this takes {needs}")]
    Role { has: Role, needs: Role },
    #[error("the founder cannot be removed, given another role, or replaced")]
    Founder,
    #[error(transparent)]
    Card(#[from] parlor_crypto::BadCard),
}
