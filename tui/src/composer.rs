//! The message that is being written in one room.

use parlor_api::{
    Who,
    messages::{Draft, MessageView},
    rooms::Member,
    terminal::Speaker,
    text::printable,
};
use parlor_sync::{Message, Role};

use super::editor::Editor;

/// The types that one key steps through, after none.
const KINDS: [&str; 4] = [Message::ASK, "instruction", "alert", "status"];

#[derive(Default)]
pub struct Composer {
    pub editor: Editor,
    pub kind: Option<&'static str>,
    pub urgent: bool,
    pub re: Option<MessageView>,
    /// Which of the completions is picked.
    pub pick: usize,
    /// What the daemon has kept of it.
    pub saved: String,
    /// A post that may have been stored though it failed. Sent again unchanged, it is not posted twice.
    unconfirmed: Option<Draft>,
}

impl Composer {
    pub fn resume(saved: String) -> Self {
        Self {
            editor: Editor::new(&saved),
            saved,
            ..Self::default()
        }
    }

    pub fn next_kind(&mut self) {
        let next = KINDS
            .iter()
            .position(|kind| Some(*kind) == self.kind)
            .map_or(0, |at| at + 1);
        self.kind = KINDS.get(next).copied();
    }

    pub fn reply_to(&mut self, message: MessageView) {
        self.kind = (message.kind == Message::ASK).then_some("answer");
        self.re = Some(message);
    }

    /// The recipients, and the text. Each `@name` at the start is a recipient and not part of the text;
    /// later on the first line, one that names a member is both.
    pub fn address(&self, members: &[Member]) -> (Vec<String>, &str) {
        let mut to = Vec::new();
        let mut text = self.editor.text();
        while let Some(rest) = text
            .strip_prefix('@')
            .filter(|rest| rest.starts_with(char::is_alphanumeric))
        {
            let (word, rest) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
            to.push(bare(word).to_owned());
            text = rest.trim_start_matches(' ');
        }
        let is_member = |word: &&str| {
            let name = word.split('/').next().unwrap_or(word);
            members.iter().any(|member| {
                member
                    .who
                    .alias
                    .as_ref()
                    .is_some_and(|alias| alias.eq_ignore_ascii_case(name))
            })
        };
        let first_line = text.lines().next().unwrap_or_default();
        for name in first_line
            .split(' ')
            .filter_map(|word| word.strip_prefix('@'))
            .map(bare)
            .filter(is_member)
        {
            if !to.iter().any(|known| known == name) {
                to.push(name.to_owned());
            }
        }
        (to, text)
    }

    /// The `@word` that ends at the cursor, less its `@`.
    fn mention(&self) -> Option<&str> {
        let (before, _) = self.editor.halves();
        if before.contains('\n') {
            return None;
        }
        before.rsplit(' ').next()?.strip_prefix('@')
    }

    /// The members and sessions that the word at the cursor may become.
    pub fn completions(&self, members: &[Member], speakers: &[Speaker]) -> Vec<String> {
        let Some(typed) = self.mention().map(str::to_lowercase) else {
            return Vec::new();
        };
        let can_act =
            |member: &&Member| member.trusted && !member.who.is_self() && member.role > Role::Relay;
        let mut names = Vec::new();
        for member in members.iter().filter(can_act) {
            names.push(member.who.name());
            let sessions = speakers
                .iter()
                .filter(|speaker| speaker.who.fingerprint == member.who.fingerprint);
            names.extend(sessions.filter_map(|speaker| session_address(&speaker.who)));
        }
        names.retain(|name| name.to_lowercase().starts_with(&typed));
        names
    }

    pub fn complete(&mut self, name: &str) {
        let typed = self.mention().map_or(0, str::len);
        self.editor.replace_before(typed, &format!("{name} "));
        self.pick = 0;
    }

    /// Takes what is written, to be posted, and leaves an empty composer. `None` if there is no text.
    pub fn take(&mut self, members: &[Member]) -> Option<(Draft, Self)> {
        let (to, text) = self.address(members);
        if text.trim().is_empty() {
            return None;
        }
        let draft = Draft {
            text: text.to_owned(),
            kind: self.kind.map(str::to_owned),
            to,
            urgent: self.urgent,
            re: self.re.as_ref().map(|question| question.id.to_string()),
            ..Draft::default()
        };
        let repeated = self
            .unconfirmed
            .take()
            .filter(|earlier| is_same_message(earlier, &draft));
        let op = repeated.and_then(|earlier| earlier.op);
        let op = op.unwrap_or_else(|| format!("tui-{:x}", parlor_crypto::random::<u64>()));
        let draft = Draft {
            op: Some(op),
            ..draft
        };
        let empty = Self {
            saved: std::mem::take(&mut self.saved),
            ..Self::default()
        };
        let taken = Self {
            unconfirmed: Some(draft.clone()),
            ..std::mem::replace(self, empty)
        };
        Some((draft, taken))
    }

    /// Puts back what [`take`](Self::take) took, ahead of whatever has been typed since.
    pub fn give_back(&mut self, mut unsent: Self) {
        if !self.editor.text().is_empty() {
            unsent.editor = Editor::new([unsent.editor.text(), self.editor.text()].join("\n"));
        }
        *self = Self {
            saved: std::mem::take(&mut self.saved),
            ..unsent
        };
    }
}

fn is_same_message(a: &Draft, b: &Draft) -> bool {
    a.text == b.text && a.kind == b.kind && a.to == b.to && a.urgent == b.urgent && a.re == b.re
}

/// A mention less the punctuation of the sentence around it.
fn bare(word: &str) -> &str {
    word.trim_end_matches([',', ':', ';', '?', '!', '.'])
}

/// A peer chose the session's name, so it is offered only if it stays one word of the draft.
fn session_address(who: &Who) -> Option<String> {
    let is_word =
        |name: &&String| !name.contains(char::is_whitespace) && printable(name) == bare(name);
    let session = who
        .session
        .as_ref()
        .filter(is_word)
        .filter(|name| *name != parlor_api::Caller::TERMINAL)?;
    Some(format!("{}/{session}", who.name()))
}
