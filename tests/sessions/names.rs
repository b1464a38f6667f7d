use super::{stand_in::StandIn, *};

fn names(node: &Node) -> Vec<String> {
    let listed = node.ok(&["session", "list"]);
    let sessions = listed["sessions"].as_array().unwrap().iter();
    let mut names: Vec<String> = sessions
        .map(|session| session["name"].as_str().unwrap().to_owned())
        .collect();
    names.sort();
    names
}

#[test]
fn two_open_sessions_never_share_a_name() {
    let [b] = room(["b"]);
    let shop = repository(&b, "shop", "main", &[]);
    let first = StandIn::start(&b, "first", &shop);
    let mut second = StandIn::start(&b, "second", &shop);
    assert_eq!(names(&b), ["shop@main", "shop@main-2"]);
    for taken in ["shop@main", "first", "terminal"] {
        second
            .run(&format!("parlor session name {taken}"))
            .refused(6, "another session");
    }
    drop(first);
    second.run("parlor session name shop@main --json").data();
    let _resumed = StandIn::start(&b, "first", &shop);
    assert_eq!(names(&b), ["shop@main", "shop@main-3"]);
}

#[test]
fn reftable_repository_names_its_session_after_its_branch() {
    let [b] = room(["b"]);
    let probe =
        Outcome::of(
            b.home
                .program("git")
                .args(["init", "-q", "--ref-format=reftable", "probe"]),
        );
    if probe.code != Some(0) {
        return eprintln!("skipped: reftables need git 2.45");
    }
    let shop = repository(&b, "shop", "feature/cart", &["--ref-format=reftable"]);
    let _agent = StandIn::start(&b, "s", &shop);
    assert_eq!(names(&b), ["shop@feature/cart"]);
}

#[test]
fn only_a_room_that_is_bound_to_a_repository_learns_its_name_and_branch() {
    let [a, b] = team(["a", "b"]);
    let mut agent = StandIn::start(&b, "s", &repository(&b, "client", "layoffs", &[]));
    agent
        .run("parlor room claim work --work job --timeout 60 --json")
        .data();
    agent
        .run("parlor room post work hello --wait 60 --json")
        .data();
    a.hears("claimed job");
    let ping = ["room", "ping", ROOM, "b", "--timeout", "60"];
    for words in [&ping[..], &["room", "read", ROOM], &["room", "board", ROOM]] {
        let told = a.ok(words).to_string();
        assert!(
            !told.contains("client") && !told.contains("layoffs"),
            "{told}"
        );
    }
    let name = a.ok(&ping)["sessions"][0]["name"]
        .as_str()
        .unwrap()
        .to_owned();
    a.post("for you", &["--to", &format!("b/{name}"), "--wait", "60"]);
    assert!(agent.hook().contains(&format!("to self/\"{name}\"")));

    b.ok(&["room", "bind", ROOM, "client"]);
    assert_eq!(a.ok(&ping)["sessions"][0]["name"], "client@layoffs");
}
