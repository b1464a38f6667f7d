//! Who a node is, whom it trusts, and how it seals what it writes.
//!
//! An [`Identity`] is one secret seed. It signs, and its [`PublicKey`] hashes to the [`Fingerprint`]
//! that people compare and put in a [`Keyring`]. An author seals bodies with a [`SealingKey`] of
//! its own per room, and hands such keys to one reader by wrapping them to that reader's [`Card`].
//! The [`vault`] is the file that holds the seed, with or without a passphrase.
//!
//! Every primitive comes from a library; this crate only fixes what is bound to what.

mod card;
mod fingerprint;
mod hash;
mod identity;
mod keyring;
mod sealing;
pub mod vault;

pub use card::{BadCard, Card};
pub use fingerprint::{Fingerprint, FingerprintError};
pub use hash::Hash;
pub use identity::{Identity, PublicKey, Signature};
pub use keyring::{Keyring, KeyringError, Removed, Scope, Trusted};
pub use sealing::{SEAL_OVERHEAD, SealingKey, Unsealable};

/// A value from the operating system's randomness, by way of a cryptographic generator.
pub fn random<T>() -> T
where
    rand::distr::StandardUniform: rand::distr::Distribution<T>,
{
    rand::random()
}
