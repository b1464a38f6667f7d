//! What brings a room into a coding agent's turn.
