use hpke::{
    Deserializable, Kem, OpModeR, OpModeS, Serializable, aead::ChaCha20Poly1305, kdf::HkdfSha256,
    kem::XWing,
};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::{Identity, PublicKey, Signature, Unsealable};

type Encapped = <XWing as Kem>::EncappedKey;
const PURPOSE: &str = "card/1";

/// A node's X-Wing public key, signed with its identity key. Sender keys are wrapped to it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Card {
    #[serde(with = "serde_bytes")]
    key: Vec<u8>,
    signature: Signature,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("the member's encryption key is malformed or not signed by that member")]
pub struct BadCard;

impl Card {
    pub fn check(&self, owner: &PublicKey) -> Result<(), BadCard> {
        self.checked_key(owner).map(drop)
    }

    /// HPKE: only `owner` can unwrap the result, and only with the same `context`.
    pub fn wrap(
        &self,
        owner: &PublicKey,
        context: &[u8],
        secret: &[u8],
    ) -> Result<Vec<u8>, BadCard> {
        let key = self.checked_key(owner)?;
        let (encapped, sealed) = hpke::single_shot_seal::<ChaCha20Poly1305, HkdfSha256, XWing>(
            &OpModeS::Base,
            &key,
            PURPOSE.as_bytes(),
            secret,
            context,
        )
        .map_err(|_| BadCard)?;
        Ok([&encapped.to_bytes()[..], &sealed].concat())
    }

    fn checked_key(&self, owner: &PublicKey) -> Result<<XWing as Kem>::PublicKey, BadCard> {
        if !owner.signed(PURPOSE, &self.key, &self.signature) {
            return Err(BadCard);
        }
        Deserializable::from_bytes(&self.key).map_err(|_| BadCard)
    }
}

impl Identity {
    pub fn card(&self) -> Card {
        let key = self.x_wing().1.to_bytes().to_vec();
        Card {
            signature: self.sign(PURPOSE, &key),
            key,
        }
    }

    /// Opens what [`Card::wrap`] made for this node.
    pub fn unwrap(&self, context: &[u8], wrapped: &[u8]) -> Result<Zeroizing<Vec<u8>>, Unsealable> {
        let (encapped, sealed) = wrapped
            .split_at_checked(Encapped::size())
            .ok_or(Unsealable)?;
        hpke::single_shot_open::<ChaCha20Poly1305, HkdfSha256, XWing>(
            &OpModeR::Base,
            &self.x_wing().0,
            &Encapped::from_bytes(encapped).map_err(|_| Unsealable)?,
            PURPOSE.as_bytes(),
            sealed,
            context,
        )
        .map(Zeroizing::new)
        .map_err(|_| Unsealable)
    }

    fn x_wing(&self) -> (<XWing as Kem>::PrivateKey, <XWing as Kem>::PublicKey) {
        XWing::derive_keypair(self.derive("x-wing").expose())
    }
}
