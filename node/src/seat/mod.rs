//! What the terminal client needs.

use std::sync::Arc;

use crate::{daemon::Routes, node::Node};

pub fn start(_node: &Arc<Node>, _routes: &mut Routes) {}
