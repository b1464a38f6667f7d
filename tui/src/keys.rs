//! Every key, in one table: it decides what a key does, what the last row offers, and what `?` lists.

use parlor_sync::ShortId;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::{
    dialogs::Dialog,
    state::{Tab, UiState},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Move(Move),
    SwitchTab(Tab),
    NextTab,
    PreviousTab,
    NextRoom,
    PreviousRoom,
    /// These three come from the mouse.
    Room(usize),
    Pick(usize),
    PickMessage(ShortId),
    Back,
    Open,
    Help,
    Quit,
    Repaint,
    StartNode,
    Send,
    NewLine,
    Complete,
    Urgent,
    Kind,
    Reply,
    Acknowledge,
    Copy,
    Mention,
    Submit,
    Ask(Ask),
    Renew,
    ClaimTask,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Move {
    Up,
    Down,
    PageUp,
    PageDown,
    First,
    Last,
}

/// What opens a dialog.
#[derive(Clone, Copy, PartialEq)]
pub enum Ask {
    Create,
    Invite,
    Join,
    Fingerprint,
    Trust,
    Distrust,
    Claim,
    Release,
    Handoff,
    AddTask,
    Assign,
    Finish,
    Block,
    CancelTask,
    Fetch,
    SendFile,
    Unsend,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Welcome,
    Completing,
    Writing,
    Searching,
    On(Tab),
    /// Wherever letters are not text.
    Browsing,
    /// Wherever no dialog is open.
    Rooms,
    Form,
    Page,
    Always,
}

/// Keys, by name and with the one to show first; what they do; and the words for it.
pub type Binding = (&'static [&'static str], Action, &'static str);

impl Scope {
    pub fn bindings(self) -> &'static [Binding] {
        use self::{Action::*, Ask::*, Move::*};
        match self {
            Self::Welcome => &[
                (&["n"], Ask(Create), "new room"),
                (&["j", "J"], Ask(Join), "join"),
                (&["f"], Ask(Fingerprint), "my fingerprint"),
                (&["q"], Quit, "quit"),
                (&["?"], Help, "keys"),
            ],
            Self::Completing => &[
                (&["Tab", "Enter"], Complete, "complete"),
                (&["↓"], Move(Down), "next"),
            ],
            Self::Writing => &[
                (&["Enter"], Send, "send"),
                (&["Esc"], Back, "browse"),
                (&["Tab"], NextTab, "views"),
                (&["^X"], Urgent, "urgent"),
                (&["^O"], Kind, "type"),
                (&["^J", "Alt-Enter"], NewLine, "new line"),
            ],
            Self::Searching => &[(&["Enter", "↓"], Open, "results"), (&["Esc"], Back, "back")],
            Self::On(Tab::Timeline) => &[
                (&["r"], Reply, "reply"),
                (&["Enter"], Open, "thread"),
                (&["Esc"], Back, "write"),
                (&["a"], Acknowledge, "acknowledge"),
                (&["g"], Ask(Fetch), "get file"),
                (&["y"], Copy, "copy"),
            ],
            Self::On(Tab::Members) => &[
                (&["t", "Enter"], Ask(Trust), "trust"),
                (&["i"], Ask(Invite), "invite"),
                (&["m"], Mention, "message"),
                (&["u"], Ask(Distrust), "untrust"),
                (&["f"], Ask(Fingerprint), "my fingerprint"),
            ],
            Self::On(Tab::Claims) => &[
                (&["c"], Ask(Claim), "claim"),
                (&["r"], Ask(Release), "release"),
                (&["e"], Renew, "renew"),
                (&["h"], Ask(Handoff), "hand off"),
            ],
            Self::On(Tab::Tasks) => &[
                (&["a"], Ask(AddTask), "add"),
                (&["s"], Ask(Assign), "assign"),
                (&["c"], ClaimTask, "claim"),
                (&["d"], Ask(Finish), "done"),
                (&["Enter"], Open, "details"),
                (&["b"], Ask(Block), "(un)block"),
                (&["x"], Ask(CancelTask), "cancel"),
            ],
            Self::On(Tab::Files) => &[
                (&["g", "Enter"], Ask(Fetch), "get"),
                (&["s"], Ask(SendFile), "send"),
                (&["u"], Ask(Unsend), "withdraw"),
            ],
            Self::On(Tab::Inbox) => &[
                (&["r"], Reply, "reply"),
                (&["a"], Acknowledge, "acknowledge"),
                (&["Enter"], Open, "go to it"),
            ],
            Self::On(Tab::Search) => &[
                (&["Enter"], Open, "go to it"),
                (&["r"], Reply, "reply"),
                (&["/"], SwitchTab(Tab::Search), "search"),
            ],
            Self::Browsing => &[
                (&["n"], Ask(Create), "new room"),
                (&["i"], Ask(Invite), "invite"),
                (&["J"], Ask(Join), "join"),
                (&["/"], SwitchTab(Tab::Search), "search"),
                (&["]"], NextRoom, "next room"),
                (&["["], PreviousRoom, "previous room"),
                (&["k"], Move(Up), "up"),
                (&["j"], Move(Down), "down"),
                (&["Home"], Move(First), "first"),
                (&["End"], Move(Last), "last"),
                (&["Esc"], Back, "write"),
                (&["q"], Quit, "quit"),
                (&["?"], Help, "keys"),
            ],
            Self::Rooms => &[
                (&["Tab"], NextTab, "next view"),
                (&["Shift-Tab"], PreviousTab, "previous view"),
                (&["^N"], NextRoom, "next room"),
                (&["^P"], PreviousRoom, "previous room"),
                (&["F1"], Help, "keys"),
            ],
            Self::Form => &[
                (&["Enter"], Submit, "go ahead"),
                (&["Esc"], Back, "cancel"),
                (&["Tab"], Move(Down), "next field"),
                (&["Shift-Tab"], Move(Up), "previous field"),
            ],
            Self::Page => &[
                (&["Esc", "q", "Enter", "?"], Back, "close"),
                (&["y"], Copy, "copy"),
                (&["↓", "j"], Move(Down), "down"),
                (&["↑", "k"], Move(Up), "up"),
                (&["Space"], Move(PageDown), "page"),
                (&["End"], Move(Last), "last"),
                (&["Home"], Move(First), "first"),
            ],
            Self::Always => &[
                (&["↑"], Move(Up), "up"),
                (&["↓"], Move(Down), "down"),
                (&["PgUp"], Move(PageUp), "page up"),
                (&["PgDn"], Move(PageDown), "page down"),
                (&["^L"], Repaint, "redraw"),
                (&["^R"], StartNode, "start the node"),
                (&["^C"], Quit, "quit"),
            ],
        }
    }
}

impl UiState {
    /// Whose keys apply now, the foremost first.
    pub fn scopes(&self) -> Vec<Scope> {
        use Scope::*;
        match (&self.dialog, self.tab) {
            (Some(Dialog::Form(_)), _) => vec![Form, Always],
            (Some(Dialog::Page(_)), _) => vec![Page, Always],
            _ if self.room.is_none() => vec![Welcome, Always],
            _ if !self.completions().is_empty() => vec![Completing, Writing, Rooms, Always],
            _ if self.is_following() => vec![Writing, Rooms, Always],
            (_, Tab::Search) if self.searching => vec![Searching, Rooms, Always],
            (_, Tab::Timeline) if self.entries().is_empty() => vec![Browsing, Rooms, Always],
            (_, tab) => vec![On(tab), Browsing, Rooms, Always],
        }
    }

    pub fn action_of(&self, key: KeyEvent) -> Option<Action> {
        let name = name(key);
        let scopes = self.scopes();
        let digit = if scopes.contains(&Scope::Browsing) {
            name.parse::<usize>().ok()
        } else {
            None
        };
        let tab = digit
            .and_then(|digit| Tab::ALL.get(digit.checked_sub(1)?))
            .copied()
            .map(Action::SwitchTab);
        let mut bindings = scopes.into_iter().flat_map(Scope::bindings);
        tab.or_else(|| {
            bindings
                .find(|(keys, ..)| keys.contains(&name.as_str()))
                .map(|(_, action, _)| *action)
        })
    }
}

fn name(
    KeyEvent {
        code, modifiers, ..
    }: KeyEvent,
) -> String {
    let key = match code {
        KeyCode::Char(c) if modifiers.contains(KeyModifiers::CONTROL) => {
            format!("^{}", c.to_ascii_uppercase())
        }
        KeyCode::Char(' ') => "Space".into(),
        KeyCode::Char(c) => c.into(),
        KeyCode::F(number) => format!("F{number}"),
        KeyCode::Up => "↑".into(),
        KeyCode::Down => "↓".into(),
        KeyCode::PageUp => "PgUp".into(),
        KeyCode::PageDown => "PgDn".into(),
        KeyCode::BackTab => "Shift-Tab".into(),
        other => format!("{other:?}"),
    };
    if modifiers.contains(KeyModifiers::ALT) {
        format!("Alt-{key}")
    } else {
        key
    }
}
