//! The terminal: taking it over, and giving it back however the client ends.

use std::{
    io::{self, BufWriter, Stdout, Write},
    panic,
    sync::mpsc::Sender,
    thread,
};

use ratatui::{
    Terminal,
    backend::CrosstermBackend,
    crossterm::{
        cursor::Show,
        event::{
            self, DisableBracketedPaste, DisableFocusChange, DisableMouseCapture,
            EnableBracketedPaste, EnableFocusChange,
        },
        execute,
        terminal::{
            self, DisableLineWrap, EnableLineWrap, EnterAlternateScreen, LeaveAlternateScreen,
        },
    },
};
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM},
    iterator::Signals,
    low_level::emulate_default_handler,
};

use super::{fetching::Event, state::UiState, styling, views};

/// Clicks and the wheel. Crossterm's own command also asks for every movement, each of which would wake us.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1000l";
/// Room for a whole frame, so that the terminal gets it in one piece.
const FRAME_BYTES: usize = 64 * 1024;

pub struct Screen {
    // Ratatui's own `Drop` prints to standard error, which panics once the terminal has hung up.
    terminal: std::mem::ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    colour: bool,
    mouse: bool,
}

impl Screen {
    /// From now on keys, resizes and signals come as `events`.
    pub fn open(events: Sender<Event>) -> io::Result<Self> {
        let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
        let stop = events.clone();
        thread::spawn(move || {
            for signal in signals.forever() {
                // Once the screen is given back, Ctrl-C must also end a wait for a daemon that hangs.
                if signal == SIGINT && terminal::is_raw_mode_enabled().is_ok_and(|raw| !raw) {
                    _ = emulate_default_handler(signal);
                }
                _ = stop.send(Event::Stop);
            }
        });
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            std::process::exit(parlor_api::Code::Failed.exit().into());
        }));
        let out = BufWriter::with_capacity(FRAME_BYTES, io::stdout());
        let screen = Self {
            terminal: std::mem::ManuallyDrop::new(Terminal::new(CrosstermBackend::new(out))?),
            colour: std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
            mouse: false,
        };
        terminal::enable_raw_mode()?;
        // Without wrapping, a character that is wider than we reckon cannot spill into the next row.
        execute!(
            io::stdout(),
            EnterAlternateScreen,
            DisableLineWrap,
            EnableBracketedPaste,
            EnableFocusChange
        )?;
        thread::spawn(move || {
            while event::read().is_ok_and(|input| events.send(Event::Input(input)).is_ok()) {}
            _ = events.send(Event::Stop);
        });
        Ok(screen)
    }

    pub fn draw(&mut self, ui: &mut UiState) -> io::Result<()> {
        let out = self.terminal.backend_mut();
        if std::mem::take(&mut ui.bell) {
            out.write_all(b"\x07")?;
        }
        if let Some(text) = ui.clipboard.take() {
            write!(
                out,
                "\x1b]52;c;{}\x07",
                data_encoding::BASE64.encode(text.as_bytes())
            )?;
        }
        if std::mem::replace(&mut self.mouse, ui.wants_mouse()) != self.mouse {
            out.write_all(if self.mouse { MOUSE_ON } else { MOUSE_OFF }.as_bytes())?;
        }
        if std::mem::take(&mut ui.repaint) {
            let size = self.terminal.size()?;
            self.terminal.resize(size.into())?;
        }
        let drawn = self.terminal.draw(|frame| {
            let cursor = views::draw(ui, frame.buffer_mut());
            styling::finish(frame.buffer_mut(), self.colour);
            cursor
                .into_iter()
                .for_each(|cursor| frame.set_cursor_position(cursor));
        });
        drawn.map(drop)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

fn restore() {
    _ = execute!(
        io::stdout(),
        DisableMouseCapture,
        DisableFocusChange,
        DisableBracketedPaste,
        EnableLineWrap,
        LeaveAlternateScreen,
        Show
    );
    _ = terminal::disable_raw_mode();
}
