//! The daemon of one node, and the local API that reaches it.
