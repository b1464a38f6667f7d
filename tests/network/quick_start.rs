//! The README's quick start, typed as it is written.

use crate::{lab::*, support::*};

#[test]
fn readme_quick_start_carries_a_message_into_the_other_machines_hook() {
    let lan = Switch::new();
    let hosts = [lan.host("192.168.1.10/24"), lan.host("192.168.1.20/24")];
    let homes = hosts.each_ref().map(Host::home);
    let blocks = include_str!("../../README.md")
        .split("```sh\n# Machine ")
        .skip(1);
    let mut placeholders = Vec::<(&str, String)>::new();
    let mut printed = String::new();
    let mut posted = None;
    for block in blocks.map(|block| block.split("```").next().unwrap()) {
        let home = &homes[usize::from(block.starts_with('B'))];
        for line in block.lines().skip(1) {
            let typed = placeholders
                .iter()
                .fold(line.to_owned(), |line, (name, value)| {
                    line.replace(name, value)
                });
            let outcome = Outcome::of(home.program("sh").args(["-c", &typed]));
            assert_eq!(outcome.code, Some(0), "{line}: {outcome:?}");
            printed = outcome.stdout;
            placeholders.extend(
                line.split_once("# prints ")
                    .map(|(_, name)| (name.trim(), printed.trim().to_owned())),
            );
            posted = posted.or(line
                .split('\'')
                .nth(1)
                .filter(|_| line.contains("room post")));
        }
    }
    assert!(
        printed.contains("additionalContext") && printed.contains(posted.unwrap()),
        "{printed}"
    );
}
