//! A replica with its history in memory, driven as the daemon drives it.

use std::{collections::HashMap, rc::Rc};

use parlor_crypto::{Card, Identity, PublicKey};
use parlor_sync::*;

#[derive(Clone, Default)]
pub struct Memory {
    pub rows: Vec<(Slot, Entry)>,
    seqs: HashMap<EntryId, usize>,
}

impl History for Memory {
    fn origin(&self, id: &EntryId) -> Option<Origin> {
        self.seqs.get(id).map(|seq| self.rows[*seq].0.origin)
    }

    fn slots(&self, seq: u64) -> impl Iterator<Item = Slot> {
        self.rows[seq as usize..].iter().map(|(slot, _)| *slot)
    }
}

#[derive(Clone)]
pub struct Peer {
    pub identity: Rc<Identity>,
    pub card: Card,
    pub replica: Replica,
    pub history: Memory,
    pub clock: u64,
}

/// A founder and `count - 1` others that are not yet admitted.
pub fn room(count: u8) -> Vec<Peer> {
    let identities: Vec<_> = (0..count)
        .map(|n| Rc::new(Identity::from_seed(&[n; 32])))
        .collect();
    let founder = &identities[0];
    let record = Record::Found {
        card: founder.card(),
        title: vec![],
        agreement: Agreement::Majority,
        voter: 0,
    };
    let header = Header {
        author: founder.public(),
        time: 1,
        authority: None,
        previous: None,
        heads: vec![],
        record,
    };
    let found = header.sign(founder).unwrap();
    let peer = |identity: &Rc<Identity>| {
        let replica = Replica::new(RoomId(found.id.hash), identity.public());
        let (identity, card) = (identity.clone(), identity.card());
        let mut peer = Peer {
            identity,
            card,
            replica,
            history: Memory::default(),
            clock: 1,
        };
        peer.receive(std::slice::from_ref(&found)).unwrap();
        peer
    };
    identities.iter().map(peer).collect()
}

/// A founder, and one admitted member for each role, all in step.
pub fn room_with<const N: usize>(roles: [Role; N]) -> (Peer, [Peer; N]) {
    let mut others = room(N as u8 + 1);
    let mut founder = others.remove(0);
    for (other, role) in others.iter().zip(roles) {
        founder.assign_role(other, Some(role)).unwrap();
    }
    others.iter_mut().for_each(|other| other.pull(&founder));
    (founder, others.try_into().ok().unwrap())
}

pub fn message(number: u64) -> Record {
    Record::Message(Sealed::describe(KeyId([0; 8]), &number.to_be_bytes()))
}

impl Peer {
    pub fn key(&self) -> PublicKey {
        self.identity.public()
    }

    pub fn sign(&self, records: Vec<Record>) -> Vec<Entry> {
        self.replica
            .write(&self.identity, self.clock, records)
            .unwrap()
            .unwrap()
    }

    pub fn write(&mut self, record: Record) -> Result<EntryId, Refusal> {
        let group = self
            .replica
            .write(&self.identity, self.clock, vec![record])
            .ok_or(Refusal::WrongOwner)??;
        self.receive(&group).map(|()| group[0].id)
    }

    pub fn assign_role(&mut self, other: &Peer, role: Option<Role>) -> Result<EntryId, Refusal> {
        self.write(
            self.replica
                .assign_role(other.key(), role.map(|role| (role, other.card.clone()))),
        )
    }

    pub fn receive(&mut self, group: &[Entry]) -> Result<(), Refusal> {
        let new = self.replica.check(&self.history, group)?;
        let new: Vec<&Entry> = group
            .iter()
            .zip(new)
            .filter_map(|(entry, new)| new.then_some(entry))
            .collect();
        for (slot, entry) in self
            .replica
            .accept(&self.history, &new)?
            .into_iter()
            .zip(new)
        {
            self.history.seqs.insert(entry.id, self.history.rows.len());
            self.history.rows.push((slot, entry.clone()));
        }
        let owed = self.replica.witness().or_else(|| self.replica.uphold());
        owed.map_or(Ok(()), |record| self.write(record).map(drop))
    }

    /// The link that `self` has once `to` has answered its offer.
    pub fn link(&self, to: &Peer) -> Link {
        let mut link = Link::default();
        link.answered(
            &self.replica,
            &self.history,
            &Link::answer(&to.replica, &to.history, self.replica.tips()),
        );
        link
    }

    pub fn batch(&self, link: &mut Link, until: u64) -> Vec<Entry> {
        let seqs = link.next_batch(&self.history, until);
        seqs.iter()
            .map(|seq| self.history.rows[*seq as usize].1.clone())
            .collect()
    }

    pub fn pull(&mut self, from: &Peer) {
        let mut link = from.link(self);
        while link.unsent(&from.replica).next().is_some() {
            self.receive(&from.batch(&mut link, u64::MAX)).unwrap();
        }
    }

    /// The messages that count, in the order that every node shows.
    pub fn timeline(&self) -> Vec<EntryId> {
        let messages = self
            .history
            .rows
            .iter()
            .filter(|(_, entry)| entry.header.record.sealed().is_some());
        let counting = messages.filter(|(slot, _)| self.replica.counts(slot.origin, Role::Member));
        let mut sorted: Vec<_> = counting.collect();
        sorted.sort_by_key(|(slot, entry)| (slot.origin.position.to_bytes(), entry.id.hash));
        sorted.into_iter().map(|(_, entry)| entry.id).collect()
    }

    pub fn role_of(&self, other: &Peer) -> Option<Role> {
        self.replica.membership().role(&other.key())
    }
}

/// Lets everyone hear everyone, until nobody has more to say.
pub fn settle(peers: &mut [&mut Peer]) {
    let total = |peers: &[&mut Peer]| {
        peers
            .iter()
            .map(|peer| peer.replica.accepted())
            .sum::<u64>()
    };
    loop {
        let before = total(peers);
        for (to, from) in (0..peers.len())
            .flat_map(|n| [(0, n), (n, 0)])
            .collect::<Vec<_>>()
        {
            if let Ok([to, from]) = peers.get_disjoint_mut([to, from]) {
                to.pull(from);
            }
        }
        if total(peers) == before {
            return;
        }
    }
}
