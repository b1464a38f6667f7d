//! What each operation does to a value. A refused operation changes nothing.

use std::sync::Arc;

use parlor_crypto::{Hash, PublicKey};

use super::{
    Adopt, Claim, Finish, Holder, Lease, MAX_CLAIMS, MAX_FINISH, MAX_VOTERS, Millis, Op, OpId,
    Outcome, Refusal, Roster, Session, Value, Want, value::MAX_WEIGHT,
};
use crate::EntryId;

struct Edit<'a> {
    value: Value,
    roster: &'a Roster,
    node: PublicKey,
    stamp: OpId,
}

/// `None` while a change of voters is still under way.
pub(super) fn apply(
    value: &mut Value,
    roster: &Roster,
    node: PublicKey,
    id: OpId,
    op: &Op,
) -> Option<Outcome> {
    let mut edit = Edit {
        value: value.clone(),
        roster,
        node,
        stamp: id,
    };
    let result = match op {
        Op::Claim {
            want,
            session,
            adopt,
        } => edit.claim(want, session, adopt),
        Op::Renew { name, session, ttl } => edit.renew(*name, *session, *ttl),
        Op::Release {
            name,
            session,
            force,
        } => edit.release(*name, *session, *force),
        Op::Handoff {
            name,
            session,
            to,
            ttl,
        } => edit.handoff(*name, *session, *to, *ttl),
        Op::Decline { name } => edit.decline(*name),
        Op::Finish {
            name,
            session,
            finish,
            cancel,
        } => edit.finish(*name, *session, finish, *cancel),
        Op::Voters { named, .. } => match check_named(roster, named) {
            Ok(()) => return None,
            Err(refusal) => Err(refusal),
        },
        Op::Read => Ok(Outcome::Done),
    };
    if result.is_ok() {
        *value = edit.value;
    }
    Some(result.unwrap_or_else(Outcome::Refused))
}

pub(super) fn check_named(roster: &Roster, named: &[PublicKey]) -> Result<(), Refusal> {
    match named.iter().find(|node| !roster.has(**node)) {
        Some(stranger) => Err(Refusal::NotMember(*stranger)),
        None if named.len() > MAX_VOTERS => Err(Refusal::TooLarge),
        None => Ok(()),
    }
}

impl Edit<'_> {
    fn claim(&mut self, want: &Want, session: &Session, adopt: &Adopt) -> Result<Outcome, Refusal> {
        self.check_task(want)?;
        let took = self.take_over(want, session, adopt)?;
        self.check_examined(want, session)?;
        let Some(mut claim) = self.claim_to_reuse(want) else {
            let claim = self.grant(want, self.node, Holder::Session(session.clone()))?;
            return Ok(Outcome::Granted {
                claim,
                already: false,
            });
        };
        let grows = !claim.covers(&want.paths);
        if claim.name == want.name {
            claim.label = want.label.clone();
            claim.add_paths(&want.paths);
        }
        if grows {
            // The new paths may have had holders since this claim's token was given.
            claim.token = self.value.next_token();
        }
        claim.holder = Holder::Session(session.clone());
        self.restamp(&mut claim, want.ttl);
        Ok(Outcome::Granted {
            claim: self.put(claim)?,
            already: !took && !grows,
        })
    }

    /// The claim of that name, or for paths alone with no expiry, one that covers them. Whatever was
    /// in the way is the session's own by now.
    fn claim_to_reuse(&self, want: &Want) -> Option<Claim> {
        if let Some(named) = self.value.claim(want.name) {
            return Some(Claim::clone(named));
        }
        let is_paths_alone = want.paths.first()?.item == want.name;
        if !is_paths_alone || want.ttl.is_some() {
            return None;
        }
        let mut claims = self.value.claims();
        let covering = claims.find(|claim| claim.covers_as_spelled(&want.paths))?;
        Some(Claim::clone(covering))
    }

    /// Makes everything in the way the session's own, or refuses. A session's claims may overlap
    /// each other, so whatever overlaps an adopted claim has to come along with it.
    fn take_over(
        &mut self,
        want: &Want,
        session: &Session,
        adopt: &Adopt,
    ) -> Result<bool, Refusal> {
        let mut taken: Vec<Arc<Claim>> = Vec::new();
        loop {
            let in_the_way = self.value.claims().find(|claim| {
                let touched =
                    want.conflicts_with(claim) || taken.iter().any(|taken| claim.overlaps(taken));
                touched && !claim.is_held_by(self.node, session.id)
            });
            let Some(other) = in_the_way else {
                return Ok(!taken.is_empty());
            };
            let reserved = other.session().is_none();
            let may_take = other.session().is_none_or(|holder| adopt.allows(holder.id));
            if other.node != self.node || !may_take {
                return Err(Refusal::Held(other.clone()));
            }
            let mut claim = Claim::clone(other);
            if reserved {
                // That was the time to take it up in.
                claim.lease = None;
            }
            claim.holder = Holder::Session(session.clone());
            claim.token = self.value.next_token();
            self.restamp(&mut claim, want.ttl);
            taken.push(self.put(claim)?);
        }
    }

    fn renew(
        &mut self,
        name: Hash,
        session: Hash,
        ttl: Option<Millis>,
    ) -> Result<Outcome, Refusal> {
        let mut claim = Claim::clone(&*self.held(name, session)?);
        self.restamp(&mut claim, ttl);
        Ok(Outcome::Granted {
            claim: self.put(claim)?,
            already: true,
        })
    }

    fn release(&mut self, name: Hash, session: Hash, force: bool) -> Result<Outcome, Refusal> {
        let node = self.node;
        let may = |claim: &Claim| {
            claim.is_held_by(node, session) || claim.holder == Holder::Reserved { by: node }
        };
        self.free(name, |claim| force || may(claim))
    }

    fn decline(&mut self, name: Hash) -> Result<Outcome, Refusal> {
        let node = self.node;
        self.free(name, |claim| {
            claim.node == node && claim.session().is_none()
        })
    }

    fn handoff(
        &mut self,
        name: Hash,
        session: Hash,
        to: PublicKey,
        ttl: Option<Millis>,
    ) -> Result<Outcome, Refusal> {
        let held = self.held(name, session)?;
        if let Some(other) = self.others(name).find(|other| other.overlaps(&held)) {
            return Err(Refusal::Entangled(other.clone()));
        }
        let want = Want {
            name,
            label: held.label.clone(),
            paths: held.paths.clone(),
            ttl,
            task_after: None,
            examined: None,
        };
        self.grant(&want, to, Holder::Reserved { by: self.node })
            .map(Outcome::Reserved)
    }

    fn finish(
        &mut self,
        name: Hash,
        session: Hash,
        finish: &Arc<Finish>,
        cancel: bool,
    ) -> Result<Outcome, Refusal> {
        if self.value.finished().any(|earlier| earlier.id == finish.id) {
            return Ok(Outcome::Done);
        }
        if finish.entry.len() > MAX_FINISH {
            return Err(Refusal::TooLarge);
        }
        self.check_head(finish.previous)?;
        if !cancel {
            self.held(name, session)?;
        }
        self.value.claims.remove(&name);
        self.value.push_finish(finish.clone());
        Ok(Outcome::Done)
    }

    /// A node that is behind on finished tasks could start finished work.
    fn check_task(&self, want: &Want) -> Result<(), Refusal> {
        want.task_after.map_or(Ok(()), |read| self.check_head(read))
    }

    /// A claim that lacks aliases could be the same thing in another spelling.
    fn check_examined(&self, want: &Want, session: &Session) -> Result<(), Refusal> {
        let Some(examined) = &want.examined else {
            return Ok(());
        };
        let is_unexamined = |claim: &Arc<Claim>| {
            Some(claim.token) > examined.up_to
                && claim.lacks_aliases()
                && !claim.is_held_by(self.node, session.id)
        };
        if self.value.claims().any(is_unexamined) {
            Err(Refusal::Unexamined)
        } else {
            Ok(())
        }
    }

    fn check_head(&self, read: Option<EntryId>) -> Result<(), Refusal> {
        let head = self.value.last_finished();
        if read == head {
            Ok(())
        } else {
            Err(Refusal::Behind { head })
        }
    }

    fn others(&self, name: Hash) -> impl Iterator<Item = &Arc<Claim>> {
        self.value.claims().filter(move |claim| claim.name != name)
    }

    fn find(&self, name: Hash, allowed: impl Fn(&Claim) -> bool) -> Result<Arc<Claim>, Refusal> {
        let claim = self.value.claim(name).ok_or(Refusal::Free)?.clone();
        if allowed(&claim) {
            Ok(claim)
        } else {
            Err(Refusal::Held(claim))
        }
    }

    fn held(&self, name: Hash, session: Hash) -> Result<Arc<Claim>, Refusal> {
        self.find(name, |claim| claim.is_held_by(self.node, session))
    }

    fn free(&mut self, name: Hash, allowed: impl Fn(&Claim) -> bool) -> Result<Outcome, Refusal> {
        let claim = self.find(name, allowed)?;
        self.value.claims.remove(&name);
        Ok(Outcome::Released(claim))
    }

    /// The holder counts afresh from this operation, so the voters must too.
    fn restamp(&self, claim: &mut Claim, ttl: Option<Millis>) {
        let length = ttl.or(claim.lease.map(|lease| lease.length));
        claim.lease = length.map(|length| Lease {
            length,
            stamp: self.stamp,
        });
    }

    fn grant(
        &mut self,
        want: &Want,
        node: PublicKey,
        holder: Holder,
    ) -> Result<Arc<Claim>, Refusal> {
        let admitted = self
            .roster
            .members
            .get(&node)
            .ok_or(Refusal::NotMember(node))?
            .admitted;
        let token = self.value.next_token();
        let mut claim = Claim {
            name: want.name,
            label: want.label.clone(),
            paths: want.paths.clone(),
            node,
            admitted,
            holder,
            token,
            lease: None,
        };
        self.restamp(&mut claim, want.ttl);
        self.put(claim)
    }

    fn put(&mut self, claim: Claim) -> Result<Arc<Claim>, Refusal> {
        if !claim.is_within_limits() {
            return Err(Refusal::TooLarge);
        }
        let claim = Arc::new(claim);
        self.value.claims.insert(claim.name, claim.clone());
        if self.value.claims.len() > MAX_CLAIMS || self.value.weight() > MAX_WEIGHT {
            return Err(Refusal::Full);
        }
        Ok(claim)
    }
}
