//! Completes a copy of an offer, and holds it to the size and hash that were announced.

use parlor_api::{Result, fail, files::Phase};
use sha2::{Digest, Sha256};

use super::{ByteConsumer, offers::RoomOffer, progress::ProgressReporter};

/// A copy that may have been begun before.
pub trait Sink {
    /// Hands over what it holds. Writing continues after that.
    fn replay(&mut self, consume: ByteConsumer) -> Result<()>;
    fn write(&mut self, bytes: &[u8]) -> Result<()>;
    fn clear(&mut self) -> Result<()>;
}

/// `source` gives the offer's bytes from an offset on. Returns how many `sink` had already.
pub fn fill(
    sink: &mut impl Sink,
    offer: &RoomOffer,
    reporter: &ProgressReporter,
    mut source: impl FnMut(u64, ByteConsumer) -> Result<()>,
) -> Result<u64> {
    loop {
        let mut hasher = Sha256::new();
        let mut done = 0;
        let mut count = |phase, bytes: &[u8]| {
            hasher.update(bytes);
            done += bytes.len() as u64;
            reporter.at(phase, done).map(|()| done)
        };
        let mut resumed = 0;
        sink.replay(&mut |bytes| count(Phase::Checking, bytes).map(|done| resumed = done))?;
        if resumed < offer.file.size {
            source(resumed, &mut |bytes| {
                sink.write(bytes)?;
                count(Phase::Fetching, bytes).map(drop)
            })?;
        }
        if done == offer.file.size && hasher.finalize()[..] == offer.file.sha256.0 {
            return Ok(resumed);
        }
        if resumed == 0 {
            fail!(
                Refused,
                "the bytes of {offer} do not match the SHA-256 that was announced, and were thrown away. \
                 Ask {} to send it again.",
                offer.sender()
            );
        }
        // What was there may be to blame, as after a power cut.
        sink.clear()?;
    }
}
