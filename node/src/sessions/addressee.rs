//! Which messages a session wrote, and which are addressed to it.

use parlor_api::DeliveryPosition;

use super::Session;
use crate::core::{Blind, Delivery, State};

/// A session's id and names, blinded as the index has them.
pub struct Addressee {
    id: Blind,
    /// Each with the position from which messages to that name are the session's.
    names: Vec<(DeliveryPosition, Blind)>,
}

impl Session {
    pub fn addressee(&self, state: &State) -> Addressee {
        let mut names = vec![(
            DeliveryPosition::default(),
            state.blind(self.neutral_name()),
        )];
        for (since, name) in &self.names {
            names.push((*since, state.blind(name)));
        }
        Addressee {
            id: state.blind(&self.id),
            names,
        }
    }
}

impl Addressee {
    pub fn wrote(&self, delivery: &Delivery) -> bool {
        delivery.by == Some(self.id)
    }

    /// A message to the node, with no session named, is addressed to each session but its author.
    pub fn is_addressed(&self, delivery: &Delivery) -> bool {
        let is_meant =
            |to: &Option<Blind>| to.is_none_or(|name| self.was_called(name, delivery.position));
        !self.wrote(delivery) && delivery.to.iter().any(is_meant)
    }

    fn was_called(&self, name: Blind, at: DeliveryPosition) -> bool {
        name == self.id
            || self
                .names
                .iter()
                .any(|(since, own)| *own == name && *since < at)
    }
}
