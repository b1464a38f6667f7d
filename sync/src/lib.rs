//! Rooms as replicated data: entries, membership, documents and claim agreement, with no I/O.
