//! Puts the register's no, and its silence, into words that say what to do next.

use parlor_api::{
    Code, Error,
    text::{listed, quote_within, shell_word},
    time::roughly,
};
use parlor_crypto::{Hash, PublicKey};
use parlor_sync::claims::{MAX_CLAIMS, MAX_DEPTH, MAX_PATHS, Outcome, Refusal};

use super::{ask::Asker, names};

impl Asker<'_> {
    pub fn unconfirmed(&self, silent: &[PublicKey]) -> Error {
        let state = self.cx.node.lock();
        let who: Vec<_> = silent.iter().map(|node| state.who(*node)).collect();
        let cause = match &who[..] {
            [] => "other members' requests kept getting in first".to_owned(),
            who => format!(
                "{} did not answer",
                listed(who.iter().map(ToString::to_string))
            ),
        };
        let remedy = state.room(self.room).ok().filter(|_| !silent.is_empty());
        let remedy = remedy
            .map(|room| super::voters::remedy(&state, room))
            .unwrap_or_default();
        let message = format!(
            "not confirmed in {}: {cause}. It may yet take effect; run the same command again to settle it. {remedy}",
            roughly(self.timeout)
        );
        Code::Timeout
            .error(message.trim_end())
            .with_data(&serde_json::json!({ "silent": who }))
    }

    /// Words a no to a request about `work`, which the register knows as `name`.
    pub fn refusal(&self, outcome: Outcome, name: Hash, work: &str) -> Error {
        let (state, quoted) = (self.cx.node.lock(), quote_within(work, 200).0);
        let (claim, entangled) = match outcome {
            Outcome::Refused(Refusal::Held(claim)) => (claim, false),
            Outcome::Refused(Refusal::Entangled(claim)) => (claim, true),
            Outcome::Refused(Refusal::Free) => {
                return Code::Refused.error(format_args!(
                    "nobody holds {quoted}: it has lapsed, was released, or was never claimed. `{}` lists the claims.",
                    self.command("board")
                ));
            }
            Outcome::Refused(Refusal::Behind { .. }) => {
                return Code::Refused
                    .error("a task was finished meanwhile, which may be this one. Run it again.");
            }
            Outcome::Refused(Refusal::Full) => {
                return Code::TooLarge.error(format_args!(
                    "the room is full: it holds {MAX_CLAIMS} live claims, or 2 MiB of their paths. Release some; \
                     `{}` lists them.",
                    self.command("board")
                ));
            }
            Outcome::Refused(Refusal::TooLarge) => {
                return Code::TooLarge.error(format_args!(
                    "a claim can have {MAX_PATHS} paths, each {MAX_DEPTH} folders deep. Claim a folder above them."
                ));
            }
            Outcome::Refused(Refusal::NotMember(node)) => {
                return Code::NotFound.error(format_args!(
                    "{} is no longer a member of the room.",
                    state.who(node)
                ));
            }
            other => {
                return Code::Failed.error(format_args!(
                    "the register gave an answer that does not fit: {other:?}"
                ));
            }
        };
        let mut view = match self.view(&state, &claim) {
            Ok(view) => view,
            Err(error) => return error,
        };
        if claim.name == name && view.work == names::sealed_name(name) {
            view.work = work.to_owned();
        }
        let subject = if claim.name == name {
            quoted
        } else {
            format!("{quoted} overlaps {}, which", view.quoted())
        };
        let is_out_of_reach = self.cx.caller.agent && view.idle.is_none();
        let next = if entangled {
            "A handoff cannot split one session's overlapping claims: release one of them first."
                .to_owned()
        } else if self.holds(&claim) {
            format!(
                "To give it up, run `{} {}`.",
                self.command("release"),
                shell_word(work)
            )
        } else if claim.node == state.me && claim.session().is_some() && is_out_of_reach {
            "That session of this node is still at work, so only the operator can adopt its claim. Choose other \
             work, or ask it to release the claim."
                .to_owned()
        } else if claim.node == state.me && claim.session().is_some() {
            "That is another session of this node; if it is gone, claim it with --adopt.".to_owned()
        } else if claim.node == state.me {
            format!(
                "Take it with `{}`, or turn it down with `{}`.",
                self.command("claim"),
                self.command("decline")
            )
        } else {
            "Choose other work, or ask for a handoff.".to_owned()
        };
        Code::Refused
            .error(format_args!("{subject} is {}. {next}", view.standing()))
            .with_data(&view)
    }
}
