use std::collections::HashMap;

use parlor_crypto::{Identity, SealingKey};
use parlor_sync::{Message, Record, decode, encode};

use crate::support::{impostor::Impostor, *};

/// What `reader` can open, by any of its keys, of all that its own daemon stores. `via` must be stopped.
fn crack(reader: &Node, via: &Node) -> (Vec<String>, usize) {
    let (room, identity): (_, Identity) = (reader.room_id(), reader.identity());
    let stored = Impostor::connect(via.identity(), reader, &[])
        .rooms()
        .pull(room);
    let mut keys = HashMap::new();
    for (entry, _) in &stored {
        if let Record::Grant {
            reader,
            keys: ids,
            wrapped,
            ..
        } = &entry.header.record
            && let Ok(secrets) =
                identity.unwrap(&encode(&(room, entry.header.author, reader, ids)), wrapped)
        {
            keys.extend(ids.iter().zip(decode::<Vec<SealingKey>>(&secrets).unwrap()));
        }
    }
    let bodies: Vec<_> = stored
        .iter()
        .filter_map(|(entry, body)| Some((entry.header.author, body.as_ref()?)))
        .collect();
    let open = |(author, body): &(parlor_crypto::PublicKey, &Vec<u8>)| {
        let plain = keys
            .values()
            .find_map(|key| key.open(&[room.0.0, author.0].concat(), body).ok())?;
        Some(decode::<Message>(&plain).unwrap().text)
    };
    (bodies.iter().filter_map(open).collect(), bodies.len())
}

#[test]
fn reading_takes_trust_both_ways_and_then_opens_the_history() {
    let [a, b] = room(["a", "b"]);
    a.post("before any trust", &["--wait", "30"]);
    let advice = b.text(&["room", "read", ROOM]);
    assert!(
        advice.contains(&format!("trust add ALIAS {}", a.fingerprint)),
        "{advice}"
    );
    assert!(
        advice.contains(&format!("trust add ALIAS {}", b.fingerprint)),
        "{advice}"
    );

    assert!(
        a.text(&["trust", "add", "b", &b.fingerprint])
            .contains("has written")
    );
    until("the grant arrives", || {
        b.member(&a).unwrap()["trusts_me"] == true
    });
    let page = b.ok(&["room", "read", ROOM]);
    assert_eq!(
        (&page["total"], &page["unreadable"]),
        (&0.into(), &1.into())
    );
    assert!(!b.hook("s").contains("before any trust"));

    b.trust(&a);
    assert_eq!(b.texts(), ["before any trust"]);
    assert!(b.hook("s").contains("before any trust"));
}

#[test]
fn untrusted_member_can_open_no_body_with_all_that_it_stores() {
    let [a, b, c] = room(["a", "b", "c"]);
    trust_all(&[&a, &b]);
    [&a, &b].into_iter().for_each(|author| c.trust(author));
    a.post("one", &[]);
    b.hears("one");
    b.post("two", &[]);
    in_step(&[&a, &b, &c]);
    a.stop();
    assert_eq!(crack(&c, &a), (vec![], 2));
    assert_eq!(crack(&b, &a).0, ["one", "two"]);
}

#[test]
fn after_trust_is_removed_only_what_was_readable_stays_so() {
    let [a, b] = team(["a", "b"]);
    a.post("a before", &["--wait", "30"]);
    b.post("b before", &["--wait", "30"]);
    a.ok(&["trust", "remove", "b"]);
    a.post("a after", &["--wait", "30"]);
    b.post("b after", &["--wait", "30"]);
    assert_eq!(a.texts(), ["a before", "b before", "a after"]);
    assert_eq!(b.member(&a).unwrap()["trusts_me"], false);
    a.stop();
    assert_eq!(
        crack(&b, &a),
        (
            vec!["a before".into(), "b before".into(), "b after".into()],
            4
        )
    );
}

#[test]
fn removed_member_cannot_open_a_later_body_even_if_it_is_handed_one() {
    let [a, b, c] = team(["a", "b", "c"]);
    a.post("before", &[]);
    in_step(&[&a, &b, &c]);
    b.stop();
    c.stop();
    a.ok(&["room", "remove", ROOM, "c"]);
    a.post("after", &[]);
    // A member that sides with the removed one passes everything on.
    let room = a.room_id();
    let all = Impostor::connect(b.identity(), &a, &[]).rooms().pull(room);
    a.stop();
    let items = all.iter().map(|(entry, body)| parlor_sync::Item {
        entry: entry.bytes().to_vec().into(),
        body: body.clone().map(Into::into),
    });
    let mut accomplice = Impostor::connect(b.identity(), &c, &[]);
    let mut wire = accomplice.rooms();
    wire.pull(room);
    wire.send(&parlor_sync::Frame::Entries {
        room,
        items: items.collect(),
    });
    until("it arrives", || {
        c.ok(&["room", "read", ROOM])["unreadable"] == 1
    });
    assert_eq!(crack(&c, &a), (vec!["before".into()], 2));
}

#[test]
fn relay_gets_no_key_and_no_title_though_it_is_trusted() {
    let [a] = room(["a"]);
    let relay = Node::new("relay");
    let id = a.room_id().to_string();
    relay.join(&a, "relay");
    a.trust(&relay);
    relay.trust(&a);
    a.post("not for the relay", &["--wait", "30"]);
    let page = relay.ok(&["room", "read", &id]);
    assert_eq!(
        (&page["total"], &page["unreadable"]),
        (&0.into(), &1.into())
    );
    assert_eq!(relay.ok(&["room", "list"])["rooms"][0]["title"], "");
    relay
        .run(&["room", "post", &id, "hello"])
        .refused(6, "role in room");
}

#[test]
fn restored_keyring_does_not_bring_back_a_revoked_trust() {
    let [a, b, c] = team(["a", "b", "c"]);
    a.stop();
    let copy = |from: &str, to: &str| {
        assert!(
            a.home
                .program("cp")
                .args(["-a", from, to])
                .status()
                .unwrap()
                .success()
        )
    };
    copy("parlor/nodes/a", "backup");
    a.ok(&["trust", "remove", "c"]);
    in_step(&[&a, &b, &c]);
    [&a, &b, &c].into_iter().for_each(Node::stop);
    std::fs::remove_dir_all(a.dir()).unwrap();
    copy("backup", "parlor/nodes/a");

    a.post("written by the copy", &[]);
    b.hears("written by the copy");
    in_step(&[&a, &b, &c]);
    assert_eq!(
        a.ok(&["trust", "list"])["trusted"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    b.stop();
    assert_eq!(crack(&c, &b), (vec![], 1));
}

#[test]
fn no_text_is_on_disk_in_the_clear() {
    let [a, b] = team(["a", "b"]);
    a.ok(&[
        "room",
        "set",
        ROOM,
        "--description",
        "needle in the description",
    ]);
    a.post(
        "needle in the text",
        &[
            "--work",
            "needle-work",
            "--type",
            "needle",
            "--op",
            "needle-op",
            "--session",
            "needle-session",
        ],
    );
    b.hears("needle in the text");
    assert!(b.hook("s").contains("needle"));
    a.ok(&["room", "set", ROOM, "--title", "needle in the title"]);
    until("the title arrives", || {
        b.ok(&["room", "list"])["rooms"][0]["title"] == "needle in the title"
    });
    for node in [a, b] {
        node.stop();
        assert_eq!(
            files_holding(node.home.path(), "needle"),
            [] as [&std::path::Path; 0]
        );
        assert!(!files_holding(node.home.path(), "parlor-store-2").is_empty());
    }
}

#[test]
fn aliases_are_local_and_mistakes_are_named() {
    let [a, b] = team(["a", "b"]);
    b.post("hello", &["--wait", "30"]);
    a.ok(&["trust", "rename", "b", "builder"]);
    assert_eq!(
        a.ok(&["room", "read", ROOM])["messages"][0]["alias"],
        "builder"
    );

    let other = Node::new("other").fingerprint;
    let mistyped = format!(
        "{}{}",
        &other[..64],
        if other.ends_with('q') { 'p' } else { 'q' }
    );
    a.run(&["trust", "add", "x", &mistyped])
        .refused(2, "checksum");
    a.run(&["trust", "add", "x", &other[..60]])
        .refused(2, "has 60");
    a.run(&["trust", "add", "x", &a.fingerprint])
        .refused(2, "own fingerprint");
    a.run(&["trust", "add", "Builder", &other])
        .refused(6, "already names");
    a.run(&["trust", "add", "operator", &other])
        .refused(2, "cannot be an alias");
    a.run(&["trust", "remove", "b"])
        .refused(6, "Trusted: builder");
}

#[test]
fn one_shared_file_gives_every_node_of_every_machine_trust_in_the_rest() {
    let one = Home::new();
    let two = Home::new();
    let [a, b, c, d] = [one.node("a"), one.node("b"), two.node("a"), two.node("b")];
    a.ok(&["room", "create", ROOM]);
    let ticket = a.ticket(&["--uses", "3"]);
    let file =
        a.text(&["trust", "export", "--as", "one"]) + &c.text(&["trust", "export", "--as", "two"]);
    for node in [&a, &c] {
        node.ok(&["room", "join", &ticket, "--all-nodes"]);
        let import = |file: &str| {
            Outcome::fed(
                &mut node.command(&["trust", "import", "-", "--all-nodes", "--json"]),
                file,
            )
        };
        import(&format!("{file}broken parlor1qq")).refused(2, "line 5");
        assert_eq!(
            node.ok(&["trust", "list"])["trusted"],
            serde_json::json!([])
        );
        import(&file.replace('\n', "\r\n")).data();
        import(&file).data();
    }
    d.post("to all", &[]);
    b.hears("to all");
    assert_eq!(
        b.ok(&["room", "read", ROOM])["messages"][0]["alias"],
        "two-b"
    );
}

#[test]
fn review_trusts_only_those_that_are_given_an_alias() {
    let [a, _b, _c] = room(["a", "b", "c"]);
    let review = |answers: &str| {
        Outcome::fed(&mut a.command(&["trust", "review", "--json"]), answers).data()["trusted"]
            .take()
    };
    assert_eq!(review(""), serde_json::json!([]));
    let trusted = review("no\n\ntwo words\nsecond\n");
    assert_eq!(
        (trusted.as_array().unwrap().len(), &trusted[0]["alias"]),
        (1, &"second".into())
    );
}

#[test]
fn import_names_the_lines_whose_alias_is_taken() {
    let [a, b, c] = ["a", "b", "c"].map(Node::new);
    let import = |file: String| Outcome::fed(&mut a.command(&["trust", "import", "-"]), file);
    import(format!(
        "builder {}\n\nBuilder {}",
        b.fingerprint, c.fingerprint
    ))
    .refused(2, "lines 1 and 3");
    assert_eq!(
        import(format!("b {0}\nbuilder {0}\nb {0}", b.fingerprint)).code,
        Some(0)
    );
    import(format!("# ours\nb {}", c.fingerprint)).refused(6, "line 2");
}
