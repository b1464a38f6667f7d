//! A trusted member that runs altered code: it announces and sends whatever a test wants.

use parlor_crypto::SealingKey;
use parlor_sync::*;
use serde::Serialize;

use crate::support::{
    impostor::{Impostor, Wire},
    *,
};

pub const FILES: &str = "/parlor/files/1";

/// The answer to a request for bytes, as it is on the wire.
#[derive(Serialize)]
pub enum Part {
    Bytes(u32),
    End,
}

pub struct Liar {
    pub impostor: Impostor,
    pub room: RoomId,
    victim: Node,
    owner: Node,
    key: (KeyId, SealingKey),
    /// The header of its last entry, and that entry's id.
    last: (Header, EntryId),
}

impl Liar {
    /// An honest node `a`, and a liar that it knows as `b`.
    pub fn beside_a_node() -> (Node, Self) {
        let [a, b] = team(["a", "b"]);
        b.post("honest so far", &[]);
        a.hears("honest so far");
        b.stop();
        let room = a.room_id();
        let identity = b.identity();
        let me = identity.public();
        let stored = Impostor::connect(b.identity(), &a, &[]).rooms().pull(room);
        let own: Vec<&Entry> = stored
            .iter()
            .map(|(entry, _)| entry)
            .filter(|entry| entry.header.author == me)
            .collect();
        let key = own.iter().find_map(|entry| match &entry.header.record {
            Record::Grant {
                reader,
                keys,
                wrapped,
                ..
            } if *reader == me => {
                let secrets = identity
                    .unwrap(&encode(&(room, me, me, keys)), wrapped)
                    .unwrap();
                Some((
                    keys[0],
                    decode::<Vec<SealingKey>>(&secrets).unwrap().remove(0),
                ))
            }
            _ => None,
        });
        let last = own
            .last()
            .map(|last| (last.header.clone(), last.id))
            .unwrap();
        let impostor = Impostor::connect(identity, &a, &[FILES]);
        (
            a.clone(),
            Self {
                impostor,
                room,
                victim: a,
                owner: b,
                key: key.unwrap(),
                last,
            },
        )
    }

    /// Returns the offer's id once the victim lists it.
    pub fn announce(
        &mut self,
        name: &str,
        size: u64,
        sha256: parlor_crypto::Hash,
        folder: bool,
        to: Option<&Node>,
    ) -> String {
        let attachment = Attachment {
            name: name.to_owned(),
            size,
            sha256,
            folder,
            expires: u64::MAX,
        };
        let to = to.map(|to| Recipient {
            fingerprint: to.fingerprint.parse().unwrap(),
            session: None,
        });
        let message = Message {
            kind: "info".into(),
            to: Vec::from_iter(to),
            attachment: Some(attachment),
            ..Message::default()
        };
        let room = self.room;
        let author = self.last.0.author;
        let body = self
            .key
            .1
            .seal(&[room.0.0, author.0].concat(), &encode(&message));
        let record = Record::Message(Sealed::describe(self.key.0, &body));
        let header = Header {
            previous: Some(self.last.1),
            heads: vec![],
            record,
            ..self.last.0.clone()
        };
        let entry = header.sign(&self.impostor.identity).unwrap();

        // Each announcement comes on a connection of its own, which then stays for the file's streams.
        let identity = self.owner.identity();
        self.impostor = Impostor::connect(identity, &self.victim, &[FILES]);
        let mut wire = self.impostor.rooms();
        wire.pull(room);
        let item = Item {
            entry: entry.bytes().to_vec().into(),
            body: Some(body.into()),
        };
        assert!(wire.send(&Frame::Entries {
            room,
            items: vec![item]
        }));
        std::mem::forget(wire);
        let id = entry.id.short().to_string();
        self.victim.sees(&id, "offered");
        self.last = (entry.header, entry.id);
        id
    }

    pub fn offer(&mut self, name: &str, bytes: &[u8], folder: bool) -> String {
        self.announce(
            name,
            bytes.len() as u64,
            parlor_crypto::Hash::of(bytes),
            folder,
            None,
        )
    }

    /// Runs the victim's `get`, and has `answer` deal with each of so many requests, given its offset.
    pub fn serve(
        &mut self,
        id: &str,
        timeout: &str,
        requests: usize,
        answer: impl Fn(&mut Wire, usize),
    ) -> Outcome {
        std::thread::scope(|scope| {
            let get = scope.spawn(|| self.victim.get(id, &["--timeout", timeout]));
            for _ in 0..requests {
                let mut wire = self.impostor.accept(FILES);
                let (_, _, _, offset): (u8, RoomId, ShortId, u64) = wire.receive().unwrap();
                answer(&mut wire, offset as usize);
                wire.close();
            }
            get.join().unwrap()
        })
    }

    /// The victim's encoded answer when asked how far it is with an offer.
    pub fn holding(&self, id: &str) -> [u8; 2] {
        let mut wire = self.impostor.open(FILES);
        assert!(wire.send(&(1u8, self.room, id.parse::<ShortId>().unwrap())));
        wire.receive().unwrap()
    }
}

/// Sends `bytes` as the whole rest of a file.
pub fn give(wire: &mut Wire, bytes: &[u8]) {
    _ = wire.send(&Part::Bytes(bytes.len() as u32))
        && wire.send_bytes(bytes)
        && wire.send(&Part::End);
}
