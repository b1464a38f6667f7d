//! What to tell a user when this node and a member cannot read each other.

use parlor_api::{Who, text, trust::Gap};
use parlor_crypto::PublicKey;
use parlor_sync::Role;

use crate::core::{Room, State};

impl State {
    /// The gaps that someone has yet to close. One that the operator made by `trust remove` is not among them.
    pub fn gaps(&self, room: &Room) -> Vec<Gap> {
        self.open_gaps(room, room.members().keys()).collect()
    }

    /// Those of the [`gaps`](Self::gaps) that hide messages which are here.
    pub fn gaps_hiding_messages(&self, room: &Room) -> Vec<Gap> {
        self.open_gaps(room, room.waiting.keys())
            .filter(|gap| gap.messages > 0)
            .collect()
    }

    fn open_gaps<'a>(
        &'a self,
        room: &'a Room,
        members: impl Iterator<Item = &'a PublicKey>,
    ) -> impl Iterator<Item = Gap> {
        members
            .filter_map(move |member| self.gap(room, *member))
            .filter(|gap| self.keyring.removal(&gap.who.fingerprint).is_none())
    }

    /// `None` also for a node that is no longer a member, since there is nothing left to do about it.
    pub fn gap(&self, room: &Room, member: PublicKey) -> Option<Gap> {
        let holds_keys = room.role_of(&member) > Some(Role::Relay);
        if member == self.me || !holds_keys || room.role_of(&self.me) == Some(Role::Relay) {
            return None;
        }
        let who = self.who(member);
        let trusted = self.is_trusted(&member);
        let trusts_me = room.trusts(member, self.me);
        let messages = room
            .waiting
            .get(&member)
            .map_or(0, |waiting| waiting.messages);
        if trusted && trusts_me && messages == 0 {
            return None;
        }
        let mut advice = Vec::new();
        if messages > 0 {
            advice.push(format!(
                "{} from {who} cannot be read.",
                text::count(messages, "message")
            ));
        }
        if !trusted {
            advice.push(self.why_untrusted(&who));
        }
        if !trusts_me {
            let mine = self.me.fingerprint();
            advice.push(format!(
                "{who} does not trust this node: its operator runs `parlor trust add ALIAS {mine}`."
            ));
        }
        if trusted && trusts_me {
            advice.push(
                "Either the text or its key is still on its way, or a retention erased it before it got here."
                    .to_owned(),
            );
        }
        Some(Gap {
            who,
            trusted,
            trusts_me,
            messages,
            advice: advice.join(" "),
        })
    }

    fn why_untrusted(&self, who: &Who) -> String {
        let (parlor, theirs) = (self.dir.command(), who.fingerprint);
        if self.keyring.removal(&theirs).is_some() {
            format!("This node's trust in {who} was removed.")
        } else if self.keyring.entry(&theirs).is_some() {
            format!(
                "This node was restored, so its trust in {who} is on hold. Check \
                 `{parlor} trust list`, then run `{parlor} trust confirm`."
            )
        } else {
            format!(
                "This node does not trust {who}: check the fingerprint with its owner, then run \
                 `{parlor} trust add ALIAS {theirs}`."
            )
        }
    }
}
