use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Facts travel in the list of addresses, behind this. Format 1 passes over what is not an address.
const FACT: &str = "fact:";
const FORMAT_FACT: &str = "format";

/// Where a member can be reached, what it votes with, and what it supports. Its latest one stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Encoded", into = "Encoded")]
pub struct Presence {
    /// Multiaddrs.
    pub addresses: Vec<String>,
    /// Equal for the nodes of one home.
    pub home: u64,
    /// Names the member's store of votes. A lost or copied store has a new one.
    pub voter: u64,
    facts: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
struct Encoded {
    addresses_and_facts: Vec<String>,
    home: u64,
    voter: u64,
}

impl Presence {
    /// That of a node of this version which has yet to find its addresses.
    pub fn new(home: u64, voter: u64) -> Self {
        let mut presence = Self {
            home,
            voter,
            ..Self::default()
        };
        presence.set_fact(FORMAT_FACT, crate::FORMAT.to_string());
        presence
    }

    /// Something that the member says of itself.
    pub fn fact(&self, name: &str) -> Option<&str> {
        self.facts.get(name).map(String::as_str)
    }

    /// `name` has no `=`.
    pub fn set_fact(&mut self, name: &str, value: impl Into<String>) {
        self.facts.insert(name.to_owned(), value.into());
    }

    /// The latest format of rooms that the member supports.
    pub fn format(&self) -> u32 {
        self.fact(FORMAT_FACT)
            .and_then(|format| format.parse().ok())
            .unwrap_or(1)
    }
}

impl From<Encoded> for Presence {
    fn from(
        Encoded {
            addresses_and_facts,
            home,
            voter,
        }: Encoded,
    ) -> Self {
        let mut presence = Self {
            home,
            voter,
            ..Self::default()
        };
        for text in addresses_and_facts {
            match text
                .strip_prefix(FACT)
                .and_then(|fact| fact.split_once('='))
            {
                Some((name, value)) => presence.set_fact(name, value),
                None => presence.addresses.push(text),
            }
        }
        presence
    }
}

impl From<Presence> for Encoded {
    fn from(
        Presence {
            addresses,
            home,
            voter,
            facts,
        }: Presence,
    ) -> Self {
        let facts = facts
            .iter()
            .map(|(name, value)| format!("{FACT}{name}={value}"));
        Self {
            addresses_and_facts: addresses.into_iter().chain(facts).collect(),
            home,
            voter,
        }
    }
}
