//! The terminal client and panes.
