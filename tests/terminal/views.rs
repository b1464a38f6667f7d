//! A snapshot of each view, from the real client at 80 by 24. `INSTA_UPDATE=always` takes them anew.

use std::{fs, path::Path, time::Duration};

use super::{client::ESC, pty::Terminal, scene};
use crate::support::*;

/// What follows one of these in a row differs from run to run.
const UNSTEADY: [&str; 5] = ["  direct", "  wrote ", "│ 20", "  20", "--room "];

struct Album {
    /// Random words, each of which becomes as many `x`s.
    random: Vec<String>,
}

impl Album {
    fn of(nodes: &[&Node]) -> Self {
        let groups = |node: &&Node| {
            let groups = node
                .fingerprint
                .as_bytes()
                .chunks(7)
                .map(|group| String::from_utf8_lossy(group).into_owned());
            let groups: Vec<String> = groups.collect();
            // Joined to its neighbour, the short last group is as unmistakable as the others.
            [
                vec![
                    node.fingerprint[..19].to_owned(),
                    node.fingerprint[..15].to_owned(),
                    groups[8..].join(" "),
                ],
                groups[1..8].to_vec(),
            ]
            .concat()
        };
        Self {
            random: nodes.iter().flat_map(groups).collect(),
        }
    }

    fn steady(&self, screen: &str) -> String {
        let blank = |word: &str| word.replace(char::is_alphanumeric, "x");
        let screen = self.random.iter().fold(screen.to_owned(), |screen, word| {
            screen.replace(word, &blank(word))
        });
        let row = |row: &str| {
            let end = UNSTEADY
                .iter()
                .filter_map(|mark| Some(row.find(mark)? + mark.len()))
                .min();
            let age = row
                .find("   ")
                .filter(|_| row.ends_with("just now") || row.ends_with(" ago"));
            end.or(age)
                .map_or(row.to_owned(), |end| format!("{}…", &row[..end]))
        };
        // The edge keeps a snapshot's first and last blanks.
        screen
            .lines()
            .map(|line| format!("|{}\n", row(line)))
            .collect()
    }

    /// The parts of a view arrive one by one, so this waits for the screen that it expects.
    #[track_caller]
    fn take(&self, name: &str, tui: &Terminal) {
        let file = Path::new(file!())
            .with_file_name("snapshots")
            .join(format!("{name}.snap"));
        let expected = fs::read_to_string(file).unwrap_or_default();
        let patience = if std::env::var("INSTA_UPDATE").is_ok_and(|update| update == "always") {
            2
        } else {
            60
        };
        let seen = std::cell::RefCell::default();
        tui.within(Duration::from_secs(patience), |screen| {
            seen.replace(self.steady(screen));
            expected.ends_with(&*seen.borrow())
        });
        let screen: String = seen.take();
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, screen);
        });
    }
}

#[test]
fn each_view_of_a_room_at_work() {
    let scene = scene::stage();
    let mut album = Album::of(&[&scene.laptop, &scene.agents[0], &scene.agents[1]]);
    // The start of an id may happen to spell a word, so it is blanked only in its two columns.
    let forms = |id: &String| {
        [
            id.clone(),
            format!("│ {}  ", &id[..4]),
            format!("   {}\n", &id[..4]),
        ]
    };
    album.random.extend(scene.tasks.iter().flat_map(forms));
    let mut tui = Terminal::client(&scene.laptop);
    album.take("timeline", tui.sees("Do we ship"));
    album.take("completion", tui.press("@"));
    album.take(
        "thread",
        tui.press("\x7f\x1b[A\x1b[A\x1b[A\x1b[A\r").sees("Thread"),
    );
    album.take("members", tui.press("q2").sees("ROLE").press("j"));
    album.take("claims", tui.press("3").sees("HOLDER").press("j"));
    album.take("tasks", tui.press("4").sees("AFTER").press("j"));
    album.take("files", tui.press("5"));
    album.take("inbox", tui.press("6"));
    album.take("search", tui.press("7limit"));
    album.take("keys", tui.press("\x1bOP"));
}

#[test]
fn each_view_of_a_newcomer() {
    let laptop = Node::new("laptop");
    let visitor = Node::new("visitor");
    let album = Album::of(&[&laptop, &visitor]);
    let mut tui = Terminal::client(&laptop);
    album.take("welcome", tui.sees("Welcome"));
    album.take("new_room", tui.press("nwork"));
    album.take("empty_room", tui.press("\r").sees("Created").press(ESC));
    visitor.join(&laptop, "member");
    album.take("trust", tui.sees("not trusted yet").press("2jt"));
}
