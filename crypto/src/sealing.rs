use std::fmt;

use aws_lc_rs::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};
use chacha20::{R20, hchacha};
use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use zeroize::{ZeroizeOnDrop, Zeroizing};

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
        let (key, short) = self.subkey_and_nonce(&nonce);
        let mut sealed = Vec::with_capacity(plain.len() + SEAL_OVERHEAD);
        sealed.extend_from_slice(&nonce);
        sealed.extend_from_slice(plain);
        let tag = key
            .seal_in_place_separate_tag(short, Aad::from(context), &mut sealed[NONCE_LEN..])
            .expect("only a text of 256 GiB cannot be sealed");
        sealed.extend_from_slice(tag.as_ref());
        sealed
    }

    pub fn open(&self, context: &[u8], sealed: &[u8]) -> Result<Vec<u8>, Unsealable> {
        let (nonce, sealed) = sealed.split_first_chunk().ok_or(Unsealable)?;
        let (key, short) = self.subkey_and_nonce(nonce);
        let mut plain = sealed.to_vec();
        let len = key
            .open_in_place(short, Aad::from(context), &mut plain)
            .map_err(|_| Unsealable)?
            .len();
        plain.truncate(len);
        Ok(plain)
    }

    /// The ChaCha20-Poly1305 key and nonce that a long nonce stands for (draft-irtf-cfrg-xchacha-03, section 2).
    /// AWS-LC is several times as fast on a message as the `chacha20poly1305` crate, which the tests compare it with.
    fn subkey_and_nonce(&self, nonce: &[u8; NONCE_LEN]) -> (LessSafeKey, Nonce) {
        let first: [u8; 16] = std::array::from_fn(|at| nonce[at]);
        let mut short = [0; 12];
        short[4..].copy_from_slice(&nonce[16..]);
        let subkey = Zeroizing::new(hchacha::<R20>((&self.0).into(), (&first).into()).0);
        let key = UnboundKey::new(&CHACHA20_POLY1305, &*subkey).expect("the subkey has 32 bytes");
        (LessSafeKey::new(key), Nonce::assume_unique_for_key(short))
    }

    /// HMAC-SHA-256: names `value` to those who hold this key, and to nobody else.
    pub fn keyed_hash(&self, purpose: &str, value: &[u8]) -> Hash {
        let mut mac =
            Hmac::<Sha256>::new_from_slice(&self.0).expect("HMAC takes a key of any length");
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
