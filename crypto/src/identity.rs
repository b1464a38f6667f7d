use std::fmt;

use ed25519_dalek::{Signer, SigningKey, VerifyingKey};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::{Fingerprint, Hash, SealingKey};

/// A node's secret. Its signing key, its X-Wing key and its local sealing key all come from one seed.
pub struct Identity {
    signing: SigningKey,
}

/// A node's Ed25519 key, which is also its libp2p identity.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PublicKey(#[serde(with = "serde_bytes")] pub [u8; 32]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature(#[serde(with = "serde_bytes")] pub [u8; 64]);

impl Identity {
    pub fn generate() -> Self {
        Self::from_seed(&Zeroizing::new(crate::random()))
    }

    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self {
            signing: SigningKey::from_bytes(seed),
        }
    }

    pub fn seed(&self) -> Zeroizing<[u8; 32]> {
        Zeroizing::new(self.signing.to_bytes())
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.signing.verifying_key().to_bytes())
    }

    /// `purpose` keeps a signature made for one use from being valid for another.
    pub fn sign(&self, purpose: &str, message: &[u8]) -> Signature {
        Signature(
            self.signing
                .sign(&signed_bytes(purpose, message))
                .to_bytes(),
        )
    }

    /// A key that only this node can derive, a different one for each `purpose`.
    pub fn derive(&self, purpose: &str) -> SealingKey {
        SealingKey::from_bytes(*self.seed()).derive(purpose)
    }
}

impl PublicKey {
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint(Hash::of(&self.0))
    }

    /// Strict verification, so that every node gives the same answer.
    pub fn signed(&self, purpose: &str, message: &[u8], signature: &Signature) -> bool {
        let signature = ed25519_dalek::Signature::from_bytes(&signature.0);
        VerifyingKey::from_bytes(&self.0)
            .and_then(|key| key.verify_strict(&signed_bytes(purpose, message), &signature))
            .is_ok()
    }
}

fn signed_bytes(purpose: &str, message: &[u8]) -> Vec<u8> {
    [b"parlor/", purpose.as_bytes(), b"\0", message].concat()
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fingerprint().fmt(f)
    }
}
