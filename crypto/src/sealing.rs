use std::fmt;

use chacha20poly1305::{
    XChaCha20Poly1305,
    aead::{Aead, KeyInit, Payload},
};
use hmac::{Hmac, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use zeroize::ZeroizeOnDrop;

use crate::Hash;

const NONCE_LEN: usize = 24;
/// How much longer a sealed text is than the plain one: the nonce and the tag.
pub const SEAL_OVERHEAD: usize = NONCE_LEN + 16;

/// A symmetric key: a sender key, a room secret, or a node's local key. It never prints.
#[derive(Clone, Serialize, Deserialize, ZeroizeOnDrop)]
pub struct SealingKey([u8; 32]);

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("it was sealed with another key, or has been altered")]
pub struct Unsealable;

impl SealingKey {
    pub fn generate() -> Self {
        Self(crate::random())
    }

    pub fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    pub fn expose(&self) -> &[u8; 32] {
        &self.0
    }

    /// XChaCha20-Poly1305 under a random nonce. The result opens only with the same `context`.
    pub fn seal(&self, context: &[u8], plain: &[u8]) -> Vec<u8> {
        let nonce: [u8; NONCE_LEN] = crate::random();
        let sealed = XChaCha20Poly1305::new((&self.0).into())
            .encrypt((&nonce).into(), Payload { msg: plain, aad: context })
            .expect("only a text of 256 GiB cannot be sealed");
        [&nonce[..], &sealed].concat()
    }

    pub fn open(&self, context: &[u8], sealed: &[u8]) -> Result<Vec<u8>, Unsealable> {
        let (nonce, sealed) = sealed.split_first_chunk::<NONCE_LEN>().ok_or(Unsealable)?;
        XChaCha20Poly1305::new((&self.0).into())
            .decrypt(nonce.into(), Payload { msg: sealed, aad: context })
            .map_err(|_| Unsealable)
    }

    /// HMAC-SHA-256: names `value` to those who hold this key, and to nobody else.
    pub fn keyed_hash(&self, purpose: &str, value: &[u8]) -> Hash {
        let mut mac = Hmac::<Sha256>::new_from_slice(&self.0).expect("HMAC takes a key of any length");
        for part in [purpose.as_bytes(), b"\0", value] {
            mac.update(part);
        }
        Hash(mac.finalize().into_bytes().into())
    }

    /// An independent key for one `purpose`.
    pub fn derive(&self, purpose: &str) -> Self {
        Self(self.keyed_hash("derive", purpose.as_bytes()).0)
    }
}

impl fmt::Debug for SealingKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SealingKey(..)")
    }
}
