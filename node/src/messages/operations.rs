//! Operation ids: a repeat of a call with the same id gives its first result, and does nothing again.

use parlor_api::{Code, Explain, Result, fail, reasons::MessageReason};
use parlor_sync::{decode, encode};
use serde::{Serialize, de::DeserializeOwned};

use crate::core::{Blind, LocalRecord, State, Table};

/// By session and id: what was asked, and the result.
const OPERATIONS: Table<(Blind, Vec<u8>)> = Table::new("operation");

pub struct Operation {
    id: String,
    pub key: Blind,
    /// Where version 0.1.0 recorded it, by its id alone.
    old_key: Blind,
    /// A keyed hash of all that was asked.
    pub request: Blind,
}

impl Operation {
    /// Each session has ids of its own.
    pub fn of_session(state: &State, session: &str, id: &str, request: &impl Serialize) -> Self {
        Self {
            id: id.to_owned(),
            key: state.blind(encode(&(session, id))),
            old_key: state.blind(id),
            request: state.blind(encode(request)),
        }
    }

    /// The first result, if this is a repeat.
    pub fn recall<T: DeserializeOwned>(&self, state: &State) -> Result<Option<T>> {
        let mut recorded = OPERATIONS.get(state, &self.key)?;
        if recorded.is_none() {
            recorded = OPERATIONS
                .get(state, &self.old_key)?
                .filter(|(request, _)| *request == self.request);
        }
        let Some((request, result)) = recorded else {
            return Ok(None);
        };
        self.confirm(request)?;
        decode(&result)
            .map(Some)
            .explain(Code::Storage, "cannot read the first result")
    }

    /// It is an error unless `earlier`, which was asked under the same id, is this very request.
    pub fn confirm(&self, earlier: Blind) -> Result<()> {
        if earlier != self.request {
            fail!(MessageReason::OperationReused {
                id: self.id.clone()
            });
        }
        Ok(())
    }

    /// Commit it together with the effect.
    pub fn record(&self, state: &State, result: &impl Serialize) -> LocalRecord {
        OPERATIONS.put(state, &self.key, &(self.request, encode(result)))
    }
}
