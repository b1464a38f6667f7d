use std::{fs, time::Duration};

use parlor_api::{
    Caller, Code,
    files::{Destination, Files, Get, OfferState, SendFile, Unsend},
    messages::Draft,
    reasons::{FileReason, Reason},
};
use tempfile::TempDir;

use super::blobs::Blob;
use crate::testing::{ROOM, TestNode, team, until};

const HOUR: Duration = Duration::from_secs(3600);

/// Offers a file called `plan` for an hour.
fn offer(node: &TestNode, to: &[&str]) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("plan");
    fs::write(&path, "the plan").unwrap();
    let draft = Draft {
        to: to.iter().map(ToString::to_string).collect(),
        ..Draft::default()
    };
    let send = SendFile {
        room: ROOM.into(),
        path,
        draft,
        ttl: Some(HOUR),
        ..SendFile::default()
    };
    node.call(&send).unwrap();
}

fn states(node: &TestNode) -> Vec<OfferState> {
    let offers = node
        .call(&Files {
            room: ROOM.into(),
            all: true,
        })
        .unwrap();
    offers.files.iter().map(|offer| offer.state).collect()
}

fn fetch(node: &TestNode, name: &str) -> parlor_api::Result<String> {
    let folder = TempDir::new().unwrap();
    let get = Get {
        to: Destination::Dir(folder.path().into()),
        ..Get::new(ROOM, name)
    };
    let got = node.call(&get)?;
    Ok(fs::read_to_string(got.path).unwrap())
}

#[test]
fn addressed_offer_is_stored_at_once_and_freed_when_it_is_withdrawn() {
    let [a, b] = team(["a", "b"]);
    offer(&a, &["b"]);
    until("b has stored it", || states(&b) == [OfferState::Stored]);
    assert_eq!(fetch(&b, "plan").unwrap(), "the plan");

    a.call(&Unsend {
        room: ROOM.into(),
        offer: "plan".into(),
    })
    .unwrap();
    until("b has freed it", || {
        Blob::all(&b.state()).unwrap().is_empty()
    });
    assert_eq!(states(&b), [OfferState::Withdrawn]);
}

#[test]
fn offer_ends_when_its_time_is_up_and_is_then_freed() {
    let [a] = team(["a"]);
    offer(&a, &[]);
    a.advance(HOUR / 2);
    assert_eq!(fetch(&a, "plan").unwrap(), "the plan");

    a.advance(HOUR);
    assert_eq!(states(&a), [OfferState::Expired]);
    assert_eq!(fetch(&a, "plan").unwrap_err().code, Code::NotFound);
    let a = a.restart();
    until("it is freed", || Blob::all(&a.state()).unwrap().is_empty());
}

#[test]
fn wrong_name_fails_with_what_is_on_offer() {
    let [a] = team(["a"]);
    offer(&a, &[]);
    let reason = *fetch(&a, "plna").unwrap_err().reason.unwrap();
    assert!(
        matches!(reason, Reason::File(FileReason::NotOffered { on_offer, .. }) if on_offer == ["plan"])
    );
}

#[test]
fn agent_cannot_send_credentials_from_its_own_folder() {
    let [a] = team(["a"]);
    let folder = TempDir::new().unwrap();
    let agent = Caller {
        session: "s".into(),
        agent: true,
        folder: Some(folder.path().into()),
        ..Caller::terminal()
    };
    let send = |name: &str| {
        fs::write(folder.path().join(name), "text").unwrap();
        let send = SendFile {
            room: ROOM.into(),
            path: name.into(),
            ..SendFile::default()
        };
        a.call_as(agent.clone(), &send)
            .err()
            .map(|error| error.code)
    };
    assert_eq!(send("notes"), None);
    assert_eq!(send(".env"), Some(Code::Forbidden));
}
