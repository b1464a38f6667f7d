//! Whatever a peer or a file can put before a decoder.

#![no_main]

use parlor_crypto::{Fingerprint, Keyring, vault::Vault};
use parlor_sync::{Frame, Message, claims, decode, encode};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(frame) = decode::<Frame>(bytes) {
        assert!(encode(&frame).len() <= bytes.len());
    }
    if let Ok(message) = Message::decode(bytes) {
        assert_eq!(decode(&encode(&message)), Ok(message));
    }
    _ = claims::Message::decode(bytes);
    if let Ok(text) = std::str::from_utf8(bytes) {
        _ = (
            text.parse::<Fingerprint>(),
            text.parse::<Keyring>(),
            Vault::parse(text),
        );
    }
});
