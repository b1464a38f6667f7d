//! Any event and any message: what a hook prints is bounded, and the message stays within its own line.

#![no_main]

mod daemon;

use std::sync::{LazyLock, Mutex};

use parlor_api::{
    Caller, Client,
    messages::{Draft, Post},
    sessions::Fetch,
};
use parlor_hooks::{Harness, context, event::Event};
use serde_json::json;

static OPERATOR: LazyLock<Mutex<Client>> = LazyLock::new(|| Mutex::new(daemon::start()));
/// It follows each text that the input gives, so it starts a line only if that text has broken out of its own.
const SPILL: &str = "spilled";

// The first byte picks a harness and an event. The rest are texts, between bytes of 0xff.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((pick, rest)) = bytes.split_first() else {
        return;
    };
    let harnesses: Vec<Harness> = Harness::all().collect();
    let harness = harnesses[usize::from(*pick) % harnesses.len()];
    let mut parts = rest
        .split(|byte| *byte == 0xff)
        .map(|part| String::from_utf8_lossy(part).into_owned());
    let [text, work, session, folder, prompt] =
        std::array::from_fn(|_| parts.next().unwrap_or_default());
    let events = harness.events();
    let name = events[usize::from(*pick) / harnesses.len() % events.len()].0;
    let sound =
        json!({ "session_id": session, "hook_event_name": name, "cwd": folder, "prompt": prompt });
    let event = Event::read(rest)
        .or_else(|_| Event::read(sound.to_string().as_bytes()))
        .unwrap();
    let Some((_, moment)) = event.occasion(harness) else {
        return;
    };

    let mut operator = OPERATOR.lock().unwrap();
    let text = text + SPILL;
    let work = Some(work + SPILL);
    let draft = Draft {
        text,
        work,
        to: vec!["self".into()],
        urgent: *pick > 127,
        ..Draft::default()
    };
    _ = operator.call(&Post::one(daemon::ROOM, draft));

    let mut hook = operator.clone();
    hook.caller = Caller {
        session: event.session_id,
        agent: true,
        folder: event.cwd,
        room: None,
    };
    let Ok(waiting) = hook.call(&Fetch {
        harness: harness.name().to_owned(),
        moment,
        host: None,
        only: None,
    }) else {
        return;
    };
    let context = context::render("parlor", &waiting);
    assert!(json!(context.text).to_string().len() <= 8000);
    assert!(
        !context
            .text
            .contains(|c: char| (c.is_control() && c != '\n') || "\u{2028}\u{2029}".contains(c))
    );
    assert!(
        context
            .text
            .lines()
            .all(|line| !line.contains(SPILL) || line.starts_with("- "))
    );
    hook.call(&context.commit).unwrap();
});
