//! What takes several calls, and is the same for every front end.

pub mod export;
pub mod joining;
pub mod overview;
pub mod trusting;
