//! The key file: one line of text that holds a node's seed.
//!
//! ```text
//! parlor-key-1 PUBLIC plain SEED
//! parlor-key-1 PUBLIC argon2id SALT SEALED_SEED
//! ```
//!
//! The fields are hex. The public key is in the clear, so that a locked node can still be named.

use argon2::{Algorithm, Argon2, Params, Version};
use data_encoding::HEXLOWER;
use zeroize::Zeroizing;

use crate::{Identity, PublicKey, SealingKey};

const MAGIC: &str = "parlor-key-1";
// Argon2's costs are RFC 9106's second recommendation.
const MEMORY_KIB: u32 = 64 * 1024;
const PASSES: u32 = 3;
const LANES: u32 = 4;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum VaultError {
    #[error("the key file is damaged, or was written by a later version of Parlor")]
    Damaged,
    #[error("the key is protected by a passphrase")]
    Locked,
    #[error("the passphrase is wrong")]
    WrongPassphrase,
}

/// A parsed key file.
pub struct Vault {
    pub public: PublicKey,
    salt: Option<Vec<u8>>,
    seed: Zeroizing<Vec<u8>>,
}

/// The text of a key file for `identity`.
pub fn write(
    identity: &Identity,
    passphrase: Option<&str>,
) -> Result<Zeroizing<String>, VaultError> {
    let public = identity.public();
    let seed = identity.seed();
    let secret = Zeroizing::new(match passphrase {
        None => format!("plain {}", *Zeroizing::new(HEXLOWER.encode(&*seed))),
        Some(passphrase) => {
            let salt: [u8; 16] = crate::random();
            let sealed = key_from_passphrase(passphrase, &salt)?.seal(&public.0, &*seed);
            format!(
                "argon2id {} {}",
                HEXLOWER.encode(&salt),
                HEXLOWER.encode(&sealed)
            )
        }
    });
    Ok(Zeroizing::new(format!(
        "{MAGIC} {} {}\n",
        HEXLOWER.encode(&public.0),
        *secret
    )))
}

impl Vault {
    pub fn parse(text: &str) -> Result<Self, VaultError> {
        let hex = |field: &str| {
            HEXLOWER
                .decode(field.as_bytes())
                .map_err(|_| VaultError::Damaged)
        };
        let fields: Vec<&str> = text
            .trim_start_matches('\u{feff}')
            .split_whitespace()
            .collect();
        let (public, salt, seed) = match fields[..] {
            [MAGIC, public, "plain", seed] => (public, None, seed),
            [MAGIC, public, "argon2id", salt, seed] => (public, Some(hex(salt)?), seed),
            _ => return Err(VaultError::Damaged),
        };
        let public = PublicKey(hex(public)?.try_into().map_err(|_| VaultError::Damaged)?);
        Ok(Self {
            public,
            salt,
            seed: Zeroizing::new(hex(seed)?),
        })
    }

    pub fn is_protected(&self) -> bool {
        self.salt.is_some()
    }

    pub fn unlock(&self, passphrase: Option<&str>) -> Result<Identity, VaultError> {
        let seed = match &self.salt {
            None => self.seed.clone(),
            Some(salt) => key_from_passphrase(passphrase.ok_or(VaultError::Locked)?, salt)?
                .open(&self.public.0, &self.seed)
                .map(Zeroizing::new)
                .map_err(|_| VaultError::WrongPassphrase)?,
        };
        let identity = Identity::from_seed(seed[..].try_into().map_err(|_| VaultError::Damaged)?);
        if identity.public() == self.public {
            Ok(identity)
        } else {
            Err(VaultError::Damaged)
        }
    }
}

fn key_from_passphrase(passphrase: &str, salt: &[u8]) -> Result<SealingKey, VaultError> {
    let mut key = Zeroizing::new([0; 32]);
    Params::new(MEMORY_KIB, PASSES, LANES, None)
        .map(|params| Argon2::new(Algorithm::Argon2id, Version::V0x13, params))
        .and_then(|argon| argon.hash_password_into(passphrase.as_bytes(), salt, &mut *key))
        .map_err(|_| VaultError::Damaged)?;
    Ok(SealingKey::from_bytes(*key))
}
