//! Identities, fingerprints, the keyring, sender keys and sealing.
