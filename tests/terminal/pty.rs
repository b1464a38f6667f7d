//! A terminal with a program in it: a real pseudo-terminal, and an emulator that keeps its screen.

use std::{
    io::{Read, Write},
    process::Command,
    sync::{Arc, Condvar, Mutex},
    thread,
    time::Duration,
};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::support::{Node, eventually};

pub struct Terminal {
    pty: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    shown: Arc<(Mutex<Shown>, Condvar)>,
}

struct Shown {
    emulator: vt100::Parser,
    bytes: Vec<u8>,
}

impl Terminal {
    /// The client of `node`, at the size that it must work at.
    pub fn client(node: &Node) -> Self {
        Self::run(&node.command(&[]), 80, 24)
    }

    pub fn run(command: &Command, cols: u16, rows: u16) -> Self {
        let pair = native_pty_system()
            .openpty(PtySize {
                rows,
                cols,
                ..PtySize::default()
            })
            .unwrap();
        let mut program = CommandBuilder::new(command.get_program());
        program.args(command.get_args());
        program.env_clear();
        program.env("TERM", "xterm-256color");
        program.env("LANG", "C.UTF-8");
        command
            .get_envs()
            .for_each(|(name, value)| program.env(name, value.unwrap()));
        program.cwd(command.get_current_dir().unwrap());
        let child = pair.slave.spawn_command(program).unwrap();

        let shown = Shown {
            emulator: vt100::Parser::new(rows, cols, 0),
            bytes: Vec::new(),
        };
        let shown = Arc::new((Mutex::new(shown), Condvar::new()));
        let mut output = pair.master.try_clone_reader().unwrap();
        let filled = shown.clone();
        thread::spawn(move || {
            let mut chunk = vec![0; 65536];
            while let Ok(length @ 1..) = output.read(&mut chunk) {
                let Ok(mut shown) = filled.0.lock() else {
                    return;
                };
                shown.emulator.process(&chunk[..length]);
                shown.bytes.extend(&chunk[..length]);
                filled.1.notify_all();
            }
        });
        Self {
            keyboard: pair.master.take_writer().unwrap(),
            pty: pair.master,
            child,
            shown,
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn paste(&mut self, text: &str) -> &mut Self {
        self.press(&format!("\x1b[200~{text}\x1b[201~"))
    }

    /// Clicks on the first place that shows `text`.
    #[track_caller]
    pub fn click(&mut self, text: &str) -> &mut Self {
        let screen = self.sees(text).text();
        let (row, before) = screen
            .lines()
            .enumerate()
            .find_map(|(row, line)| Some((row, line.split_once(text)?.0)))
            .unwrap();
        self.press(&format!(
            "\x1b[<0;{};{}M",
            before.chars().count() + 1,
            row + 1
        ))
    }

    pub fn resize(&mut self, cols: u16, rows: u16) -> &mut Self {
        self.shown
            .0
            .lock()
            .unwrap()
            .emulator
            .screen_mut()
            .set_size(rows, cols);
        self.pty
            .resize(PtySize {
                rows,
                cols,
                ..PtySize::default()
            })
            .unwrap();
        self
    }

    pub fn screen(&self) -> vt100::Screen {
        self.shown.0.lock().unwrap().emulator.screen().clone()
    }

    pub fn text(&self) -> String {
        text_of(&self.screen())
    }

    /// All that the program has written.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.shown.0.lock().unwrap().bytes).into_owned()
    }

    /// Returns whether the screen's text came to be as `holds` wants it.
    pub fn within(&self, limit: Duration, holds: impl Fn(&str) -> bool) -> bool {
        let not_yet = |shown: &mut Shown| !holds(&text_of(shown.emulator.screen()));
        !self
            .shown
            .1
            .wait_timeout_while(self.shown.0.lock().unwrap(), limit, not_yet)
            .unwrap()
            .1
            .timed_out()
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, holds: impl Fn(&str) -> bool) -> &mut Self {
        assert!(
            self.within(Duration::from_secs(60), holds),
            "never on screen: {what}\n{}",
            self.text()
        );
        self
    }

    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        self.until(text, |screen| screen.contains(text))
    }

    #[track_caller]
    pub fn loses(&mut self, text: &str) -> &mut Self {
        self.until(&format!("no {text}"), |screen| !screen.contains(text))
    }

    /// Waits for the program's end, and returns its exit code and whether the terminal echoes again.
    pub fn ended(&mut self) -> (u32, bool) {
        let code = eventually("the program ends", || self.child.try_wait().unwrap()).exit_code();
        let modes = self.pty.get_termios().unwrap().local_flags;
        (code, modes.iter_names().any(|(name, _)| name == "ECHO"))
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            _ = self.child.kill();
            _ = self.child.wait();
        }
    }
}

fn text_of(screen: &vt100::Screen) -> String {
    screen
        .rows(0, screen.size().1)
        .map(|row| row.trim_end().to_owned() + "\n")
        .collect()
}
