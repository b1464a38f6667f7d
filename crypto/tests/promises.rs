#![cfg(test)]

use chacha20poly1305::{
    XChaCha20Poly1305,
    aead::{Aead, KeyInit, Payload},
};
use parlor_crypto::{
    BadCard, Fingerprint, FingerprintError, Hash, Identity, Keyring, KeyringError, Scope,
    SealingKey, Unsealable,
    vault::{self, Vault, VaultError},
};
use proptest::{prelude::*, test_runner::RngSeed};

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn one_mistyped_character_is_always_caught(bytes: [u8; 32], at in 7..65usize, typo in "[a-z0-9]") {
        let fingerprint = Fingerprint(Hash(bytes));
        let mut text = fingerprint.to_string();
        prop_assert_eq!(format!(" {}\r\n", text.to_uppercase()).parse(), Ok(fingerprint));
        prop_assume!(text[at..=at] != typo);
        text.replace_range(at..=at, &typo);
        prop_assert_eq!(text.parse::<Fingerprint>(), Err(FingerprintError::Checksum));
    }

    #[test]
    fn sealed_text_opens_only_unaltered_and_in_its_context(plain: Vec<u8>, at: prop::sample::Index) {
        let key = SealingKey::generate();
        let mut sealed = key.seal(b"room", &plain);
        prop_assert_eq!(key.open(b"room", &sealed), Ok(plain));
        prop_assert_eq!(key.open(b"other", &sealed), Err(Unsealable));
        *at.get_mut(&mut sealed) ^= 1;
        prop_assert_eq!(key.open(b"room", &sealed), Err(Unsealable));
    }

    #[test]
    fn sealing_is_xchacha20_poly1305(secret: [u8; 32], context: Vec<u8>, plain: Vec<u8>) {
        let sealed = SealingKey::from_bytes(secret).seal(&context, &plain);
        let (nonce, rest) = sealed.split_first_chunk::<24>().unwrap();
        let expected = XChaCha20Poly1305::new(&secret.into()).encrypt(nonce.into(), Payload { msg: &plain, aad: &context });
        prop_assert_eq!(rest, expected.unwrap());
    }

    #[test]
    fn keyring_reads_back_and_only_an_addition_undoes_a_removal(steps: Vec<(u8, u8)>) {
        let mut keyring = Keyring::default();
        let mut removed = std::collections::BTreeSet::new();
        for (node, step) in steps {
            let who = Fingerprint(Hash([node % 4; 32]));
            match step % 5 {
                0 => {
                    keyring.add(&format!("node-{}", node % 4), who).unwrap();
                    removed.remove(&who);
                }
                1 | 2 => {
                    keyring.remove(who, if step % 5 == 1 { Scope::Node } else { Scope::Machine });
                    removed.insert(who);
                }
                other => _ = keyring.set_on_hold(&who, other == 3),
            }
        }
        prop_assert!(keyring.removals().map(|(who, _)| who).eq(&removed));
        prop_assert!(removed.iter().all(|who| keyring.entry(who).is_none()));
        prop_assert_eq!(keyring.to_string().replace('\n', "\r\n").parse(), Ok(keyring));
    }

    #[test]
    fn arbitrary_text_is_no_key_file_or_fingerprint(text in "(parlor1|parlor-key-1 )?\\PC{0,80}") {
        prop_assert!(Vault::parse(&text).is_err() && text.parse::<Fingerprint>().is_err());
    }
}

#[test]
fn only_the_owner_of_a_card_unwraps() {
    let owner = Identity::generate();
    let other = Identity::generate();
    let wrapped = owner
        .card()
        .wrap(&owner.public(), b"room", b"secret")
        .unwrap();
    assert_eq!(*owner.unwrap(b"room", &wrapped).unwrap(), b"secret");
    assert!(owner.unwrap(b"another room", &wrapped).is_err());
    assert!(other.unwrap(b"room", &wrapped).is_err());
    assert_eq!(
        other.card().wrap(&owner.public(), b"room", b"secret"),
        Err(BadCard)
    );
}

#[test]
fn protected_key_needs_its_passphrase() {
    let identity = Identity::generate();
    let vault = Vault::parse(&vault::write(&identity, Some("open sesame")).unwrap()).unwrap();
    assert_eq!(vault.unlock(None).err(), Some(VaultError::Locked));
    assert_eq!(
        vault.unlock(Some("barley")).err(),
        Some(VaultError::WrongPassphrase)
    );
    assert_eq!(
        vault.unlock(Some("open sesame")).unwrap().public(),
        identity.public()
    );
}

#[test]
fn an_alias_names_one_node_and_survives_a_windows_editor() {
    let [a, b] = [1, 2].map(|byte| Fingerprint(Hash([byte; 32])));
    let mut keyring = Keyring::default();
    assert_eq!(keyring.add("laptop", a), Ok(true));
    assert_eq!(keyring.add("laptop", a), Ok(false));
    assert_eq!(
        keyring.add("Laptop", b),
        Err(KeyringError::AliasTaken("Laptop".into(), a))
    );
    assert_eq!(
        keyring.add("desk", a),
        Err(KeyringError::AlreadyTrusted("laptop".into()))
    );
    for alias in ["self", "Operator", "two words", "", "-x", "a/b"] {
        assert_eq!(
            keyring.add(alias, b),
            Err(KeyringError::BadAlias(alias.into()))
        );
    }
    let saved = format!("\u{feff}{}\r\n", keyring.to_string().replace('\n', "\r\n"));
    assert_eq!(saved.parse(), Ok(keyring));
}
