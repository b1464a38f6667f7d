//! Text that only this node keeps, and may have to erase. A row of a [`Table`](super::Table) stays in the
//! log for good, so such a text goes in a frame's payload, which can be overwritten.

use parlor_api::{Code, Explain, Result};
use serde::{Deserialize, Serialize};

use super::{LocalRecord, State};
use crate::store::{Durability, Step};

/// Where a text is: the position of the frame whose payload it is.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Erasable(u64);

impl Erasable {
    fn label(self) -> Vec<u8> {
        [&b"erasable "[..], &self.0.to_be_bytes()].concat()
    }
}

impl State {
    /// Stores `text`, sealed, together with the `local_records` that say where it is.
    pub fn store_erasable(
        &mut self,
        text: &str,
        durability: Durability,
        local_records: impl FnOnce(&Self, Erasable) -> Vec<LocalRecord>,
    ) -> Result<()> {
        let place = Erasable(self.log.end());
        let sealed = self.local_key.seal(&place.label(), text.as_bytes());
        self.append_with(local_records(self, place).into(), &sealed, durability)
    }

    /// `None` if it has been overwritten.
    pub fn read_erasable(&self, place: Erasable) -> Result<Option<String>> {
        let (_, sealed) = self.payload_of(place)?;
        let text = self.local_key.open(&place.label(), &sealed).ok();
        Ok(text.and_then(|text| String::from_utf8(text).ok()))
    }

    /// Overwrites these texts, durably.
    pub fn overwrite_erasables(&mut self, places: impl Iterator<Item = Erasable>) -> Result<()> {
        let mut parts = Vec::new();
        for place in places {
            let (at, sealed) = self.payload_of(place)?;
            parts.push((at, sealed.len() as u32));
        }
        self.log
            .blank(&parts)
            .explain(Code::Storage, "cannot overwrite an erased text")
    }

    fn payload_of(&self, Erasable(frame): Erasable) -> Result<(u64, Vec<u8>)> {
        match self
            .log
            .step(frame)
            .explain(Code::Storage, "cannot read the node's log")?
        {
            Step::Frame {
                payload,
                payload_at,
                ..
            } => Ok((payload_at, payload)),
            Step::End | Step::Broken => Err(self.damaged(frame)),
        }
    }
}
