//! From a node's folder to its state: the last checkpoint, then the rest of the log.

use std::{fs, sync::Arc};

use parlor_api::{Code, Explain, NodeDir, Result, fail, write_atomically};
use parlor_crypto::{Identity, Keyring};
use parlor_sync::Presence;

use super::{
    Change, Checkpoint, FeatureRules, LocalRecord, State, StoredEntry, change::Undecodable,
};
use crate::{
    core::Clock,
    store::{Index, Log, Priority, Provenance, Reserve, Step},
};

const FORMAT: &str = "parlor-store-2";
/// All that a store of these formats holds is valid in the present one.
const EARLIER_FORMATS: [&str; 1] = ["parlor-store-1"];

impl State {
    pub fn open(
        dir: NodeDir,
        identity: Arc<Identity>,
        clock: Arc<dyn Clock>,
        rules: FeatureRules,
    ) -> Result<Self> {
        check_format(&dir)?;
        let provenance = Provenance::examine(&dir.file("votes"))?;
        let log =
            Log::open(&dir.file("log")).explain(Code::Storage, "cannot open the node's log")?;
        let folder = dir.file("index");
        // A copy may have been taken while the index was being written.
        let saved = (!provenance.is_new)
            .then(|| Index::reopen::<Checkpoint>(&folder))
            .flatten();
        let shortened = saved
            .as_ref()
            .is_some_and(|(_, checkpoint)| checkpoint.applied > log.end());
        let saved = saved.filter(|_| !shortened);
        let (index, checkpoint) =
            saved.unwrap_or_else(|| (Index::empty(&folder), Checkpoint::default()));
        let mut state = Self {
            me: identity.public(),
            local_key: identity.derive("local"),
            keyring: dir.keyring()?,
            presence: Presence::new(dir.home.id()?, provenance.voter),
            reserve: Reserve::new(dir.path()),
            steady: Default::default(),
            events: Default::default(),
            new_events: Default::default(),
            clock,
            rules,
            checkpointed: checkpoint.applied,
            peers: Default::default(),
            keys: Default::default(),
            rooms_to_update: Default::default(),
            boards: Default::default(),
            touched: Default::default(),
            trust_changed: false,
            has_changed: false,
            last_erasure: None,
            orphans_may_fit: true,
            dir,
            identity,
            index,
            log,
            checkpoint,
        };
        state.finish_rescans();
        let repaired = state
            .salvage()
            .explain(Code::Storage, "cannot read the node's log")?;
        state.replay()?;
        state.new_events.clear();
        state.load_clock()?;
        state.trust_changed = !state
            .keyring
            .iter()
            .map(|(who, _)| who)
            .eq(&state.checkpoint.trusted);
        state.rooms_to_update = state.checkpoint.rooms.keys().copied().collect();
        if provenance.is_new {
            state.put_trust_on_hold()?;
        }
        // In each of these cases the node may have done what it no longer knows of.
        if provenance.is_new || shortened || repaired {
            let notes = [
                vec![LocalRecord::Restored],
                state.ways_back(),
                (rules.after_restore)(&state),
            ];
            state.append(notes.concat().into(), crate::store::Durability::Synced)?;
            state.save_checkpoint();
            provenance.adopt()?;
        }
        // A rebuilt index lists as orphans also those that were taken in long ago.
        if !state.checkpoint.orphans.is_empty() {
            state.write_pending_records();
        }
        Ok(state)
    }

    fn replay(&mut self) -> Result<()> {
        let unreadable = "cannot read the node's log";
        loop {
            let at = self.checkpoint.applied;
            let Step::Frame {
                summary,
                payload,
                payload_at,
                next,
            } = self.log.step(at).explain(Code::Storage, unreadable)?
            else {
                break;
            };
            match Change::decode(&summary, &payload) {
                // Only the last frame can have been torn. A wrong body before it is fetched again.
                Ok(change)
                    if next == self.log.end()
                        && change.items().any(StoredEntry::has_wrong_body) =>
                {
                    break;
                }
                Ok(change) if self.apply(&change, payload_at, next).is_ok() => {}
                Err(Undecodable::LaterVersion) => {
                    fail!(
                        Storage,
                        "a later version of Parlor wrote to this node. Upgrade."
                    )
                }
                Err(Undecodable::Broken) if next == self.log.end() => break,
                _ => return Err(self.damaged(at)),
            }
        }
        let at = self.checkpoint.applied;
        if at < self.log.end() {
            if !self.log.is_tail(at).explain(Code::Storage, unreadable)? {
                return Err(self.damaged(at));
            }
            tracing::warn!(
                at,
                bytes = self.log.end() - at,
                "cutting off a write that a crash left unfinished"
            );
            self.log
                .cut(at)
                .explain(Code::Storage, "cannot mend the node's log")?;
        }
        Ok(())
    }

    fn damaged(&self, at: u64) -> parlor_api::Error {
        let parlor = self.dir.command();
        Code::Storage.error(format_args!(
            "the node's log is damaged at byte {at}. Run `{parlor} node repair`."
        ))
    }

    /// Frees the reserved space if the disk is full. Call it before taking something back outside the log.
    pub fn open_reserve(&mut self) {
        _ = self.reserve.admit(Priority::Essential, 0);
    }

    /// Changes the keyring. The file comes first: it outranks the log, which follows when it can.
    pub fn set_keyring(&mut self, keyring: Keyring) -> Result<()> {
        self.open_reserve();
        self.dir.write_keyring(&keyring)?;
        (self.keyring, self.trust_changed) = (keyring, true);
        self.rooms_to_update = self.checkpoint.rooms.keys().copied().collect();
        Ok(())
    }
}

fn check_format(dir: &NodeDir) -> Result<()> {
    let path = dir.file("format");
    match fs::read_to_string(&path) {
        Ok(format) if format.trim() == FORMAT => Ok(()),
        Ok(format) if !EARLIER_FORMATS.contains(&format.trim()) => fail!(
            Storage,
            "this node is stored as {:?}, and this Parlor reads {FORMAT}. Upgrade.",
            format.trim()
        ),
        _ => write_atomically(&path, format!("{FORMAT}\n").as_bytes()),
    }
}
