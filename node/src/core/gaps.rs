//! A *gap* is a member that this node cannot read, or that cannot read this node.

use parlor_api::{Who, text::count, trust::Gap};
use parlor_crypto::PublicKey;
use parlor_sync::Role;

use crate::core::{Room, State};

impl State {
    /// The gaps that someone has yet to close. A removed trust is meant to stay one, and is left out.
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

    /// `None` also for a former member, since there is nothing left to do about it.
    pub fn gap(&self, room: &Room, member: PublicKey) -> Option<Gap> {
        let holds_keys = room.role_of(&member) > Some(Role::Relay);
        if member == self.me || !holds_keys || room.role_of(&self.me) == Some(Role::Relay) {
            return None;
        }
        let trusted = self.is_trusted(&member);
        let trusts_me = room.trusts(member, self.me);
        let messages = room
            .waiting
            .get(&member)
            .map_or(0, |waiting| waiting.messages);
        if trusted && trusts_me && messages == 0 {
            return None;
        }
        let mut gap = Gap {
            who: self.who(member),
            trusted,
            trusts_me,
            messages,
            advice: String::new(),
        };
        gap.advice = self.advice_on(&gap);
        Some(gap)
    }

    fn advice_on(&self, gap: &Gap) -> String {
        let who = &gap.who;
        let mut sentences = Vec::new();
        if gap.messages > 0 {
            let messages = count(gap.messages, "message");
            sentences.push(format!("{messages} from {who} cannot be read."));
        }
        if !gap.trusted {
            sentences.push(self.why_untrusted(who));
        }
        if !gap.trusts_me {
            let mine = self.me.fingerprint();
            sentences.push(format!(
                "{who} does not trust this node: its operator runs `parlor trust add ALIAS {mine}`."
            ));
        }
        if gap.trusted && gap.trusts_me {
            let cause = "Either the text or its key is still on its way, or a retention erased it \
                         before it got here.";
            sentences.push(cause.to_owned());
        }
        sentences.join(" ")
    }

    fn why_untrusted(&self, who: &Who) -> String {
        let parlor = self.dir.command();
        let theirs = who.fingerprint;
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
