//! Version 0.1.0 kept the steps of spawned agents as rows of a table, where they cannot be erased. They are
//! left out of the index, read from the log once, and then wiped there.

use std::io;

use parlor_api::{Code, Explain, Result};
use parlor_sync::decode;

use super::{Blind, Change, LocalRecord, State, salvage};

/// Each key is this, the agent, and the step's number.
const TABLE: &[u8] = b"agent step\0";

pub struct OldStep {
    pub agent: Blind,
    pub at: u64,
    pub json: String,
}

pub(super) fn is_old_step(key: &[u8]) -> bool {
    key.starts_with(TABLE)
}

/// The key and the sealed value of the step that a change stores.
fn row_of(change: &mut Change) -> Option<(&[u8], &mut [u8])> {
    change
        .local_records
        .iter_mut()
        .find_map(|local_record| match local_record {
            LocalRecord::Put {
                key,
                value: Some(value),
            } if is_old_step(key) => Some((&key[..], &mut value[..])),
            _ => None,
        })
}

impl State {
    /// Hands `keep` each old step in order. Once what it stored is on disk, the old ones are wiped.
    pub fn move_old_steps(
        &mut self,
        mut keep: impl FnMut(&mut Self, OldStep) -> Result<()>,
    ) -> Result<()> {
        let end = self.log.end();
        let mut frames = Vec::new();
        let mut at = 0;
        while at < end {
            let (change, _, next) = salvage::step(&self.log, at, end)
                .explain(Code::Storage, "cannot read the node's log")?;
            if let Some(step) = change.and_then(|change| self.open_old_step(change)) {
                keep(self, step)?;
                frames.push(at);
            }
            at = next;
        }
        let wiped = self
            .log
            .sync()
            .and_then(|()| self.log.rewrite_summaries(&frames, without_step));
        wiped.explain(
            Code::Storage,
            "cannot rewrite the node's log; free some space if the disk is full",
        )
    }

    /// `None` also for one that is wiped already.
    fn open_old_step(&self, mut change: Change) -> Option<OldStep> {
        let (key, sealed) = row_of(&mut change)?;
        let json = decode(&self.local_key.open(key, sealed).ok()?).ok()?;
        let (agent, at) = key[TABLE.len()..].split_first_chunk()?;
        Some(OldStep {
            agent: *agent,
            at: u64::from_be_bytes(at.try_into().ok()?),
            json,
        })
    }
}

fn without_step(summary: &[u8]) -> io::Result<Vec<u8>> {
    let mut change = Change::decode(summary, &[]).map_err(|_| io::ErrorKind::InvalidData)?;
    if let Some((_, sealed)) = row_of(&mut change) {
        sealed.fill(0);
    }
    Ok(change.encode().0)
}
