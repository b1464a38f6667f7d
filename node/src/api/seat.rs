//! What the terminal client needs.
