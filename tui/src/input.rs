//! From keys, pastes and the mouse to text and actions.

use ratatui::{
    crossterm::event::{
        Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent,
        MouseEventKind,
    },
    layout::Position,
};

use super::{
    dialogs::Dialog,
    editor::Editor,
    keys::{Action, Move, Scope},
    state::{Tab, UiState},
};

impl UiState {
    pub fn input(&mut self, input: Event) {
        match input {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.press(key),
            Event::Paste(text) => self.paste(&text),
            Event::Mouse(mouse) => self.point(mouse),
            Event::FocusGained => self.focused = true,
            Event::FocusLost => self.focused = false,
            Event::Key(_) | Event::Resize(..) => {}
        }
    }

    fn press(&mut self, key: KeyEvent) {
        self.notice = None;
        self.focused = true;
        if let Some(action) = self.action_of(key) {
            self.act(action);
        } else if key.code == KeyCode::Char('?') && !self.is_typing_text() {
            self.act(Action::Help);
        } else if key.modifiers - KeyModifiers::SHIFT == KeyModifiers::ALT
            && key.code != KeyCode::Backspace
        {
            self.press_with_alt(key.code);
        } else if let Some(editor) = self.editor() {
            editor.press(key);
            self.composer().0.pick = 0;
        }
    }

    /// Esc and a key soon after it arrive as Alt and that key; under tmux, even half a second apart.
    fn press_with_alt(&mut self, code: KeyCode) {
        match (code, self.editor()) {
            (KeyCode::Char('b' | 'f'), Some(editor)) => {
                editor.press(KeyEvent::new(code, KeyModifiers::META))
            }
            (KeyCode::Char(_), _) => [KeyCode::Esc, code]
                .into_iter()
                .for_each(|code| self.press(code.into())),
            _ => {}
        }
    }

    /// A paste is never taken for keys. In the timeline it goes to the composer, also while browsing.
    fn paste(&mut self, text: &str) {
        if self.tab == Tab::Timeline && self.dialog.is_none() {
            self.position.picked = None;
        }
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let text = if self.is_following() {
            text
        } else {
            text.trim().replace('\n', " ")
        };
        self.editor()
            .into_iter()
            .for_each(|editor| editor.insert(&text));
    }

    fn point(
        &mut self,
        MouseEvent {
            kind, column, row, ..
        }: MouseEvent,
    ) {
        let under = self
            .drawn
            .targets
            .iter()
            .rfind(|(area, _)| area.contains(Position::new(column, row)));
        match (kind, under) {
            (MouseEventKind::ScrollUp, _) => self.wheel(Move::Up),
            (MouseEventKind::ScrollDown, _) => self.wheel(Move::Down),
            (MouseEventKind::Down(MouseButton::Left), Some(&(_, action))) => {
                self.notice = None;
                self.act(action);
            }
            _ => {}
        }
    }

    /// The wheel moves through the timeline even while there is a draft to move through.
    fn wheel(&mut self, step: Move) {
        if self.is_following() {
            self.browse(step)
        } else {
            self.act(Action::Move(step))
        }
    }

    /// Whether `?` would be part of a text.
    pub fn is_typing_text(&mut self) -> bool {
        self.dialog.is_some()
            || self
                .editor()
                .is_some_and(|editor| !editor.text().is_empty())
    }

    /// Where typing goes.
    fn editor(&mut self) -> Option<&mut Editor> {
        match self.scopes()[0] {
            Scope::Writing | Scope::Completing => Some(&mut self.composer().0.editor),
            Scope::Searching => Some(&mut self.search),
            _ => match &mut self.dialog {
                Some(Dialog::Form(form)) => form.editor(),
                _ => None,
            },
        }
    }
}
