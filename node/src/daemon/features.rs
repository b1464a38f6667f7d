//! The list of features, and what the core asks of them.

use std::sync::Arc;

use parlor_api::Result;

use crate::{
    core::{FeatureRules, FeatureStates, Node, Routes, State},
    sessions::NoticeSources,
};

pub const RULES: FeatureRules = FeatureRules {
    working_folder: crate::sessions::working_folder,
    after_restore: crate::rooms::void_all_tickets,
    after_erasing: crate::messages::drop_artifacts,
};

const NOTICE_SOURCES: NoticeSources = NoticeSources {
    pressing: &[|node, session, rooms, _| crate::claims::notices(node, session, rooms)],
    at_start_of_turn: &[
        |node, session, rooms, _| crate::replication::notices(node, session, rooms),
        crate::inbox::reminders,
        crate::tasks::notices,
    ],
};

/// What the features keep in memory.
pub fn states(state: &State) -> Result<FeatureStates> {
    let mut states = FeatureStates::default();
    states.add(crate::claims::ClaimsState::open(state)?);
    states.add(crate::sessions::SessionsState::new(NOTICE_SOURCES));
    states.add(crate::tasks::TasksState::new(state));
    Ok(states)
}

/// Starts each feature's tasks, and collects the calls that it answers.
pub fn start(node: &Arc<Node>) -> Routes {
    let mut routes = Routes::default();
    for start in [
        crate::replication::start,
        crate::trust::start,
        crate::rooms::start,
        crate::messages::start,
        crate::sessions::start,
        crate::claims::start,
        crate::files::start,
        crate::tasks::start,
        crate::notes::start,
        crate::inbox::start,
        crate::search::start,
        crate::adoption::start,
        crate::journals::start,
        crate::following::start,
        crate::terminal::start,
    ] {
        start(node, &mut routes);
    }
    routes.add_listing();
    crate::replication::connect(node);
    routes
}
