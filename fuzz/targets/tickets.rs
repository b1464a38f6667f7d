//! A pasted ticket is refused or read, and one that was read prints as one that reads the same.

#![no_main]

use data_encoding::BASE32_DNSSEC;
use parlor_node::Ticket;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = String::from_utf8_lossy(bytes).parse::<Ticket>();
    // Whoever crafts a ticket gives it the right checksum.
    let checked = [bytes, &crc32fast::hash(bytes).to_be_bytes()].concat();
    if let Ok(ticket) = format!("ticket1{}", BASE32_DNSSEC.encode(&checked)).parse::<Ticket>() {
        _ = (
            ticket.expires.to_string(),
            Vec::from_iter(ticket.addresses.iter().map(ToString::to_string)),
        );
        assert_eq!(ticket.to_string().parse::<Ticket>().ok(), Some(ticket));
    }
});
