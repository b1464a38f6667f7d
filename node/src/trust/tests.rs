use parlor_api::{
    reasons::{Reason, TrustReason},
    trust::{Add, Confirm, Import, Remove},
};
use parlor_crypto::{Identity, Scope};

use crate::testing::{TestNode, team, until};

fn entry(alias: &str, identity: &Identity) -> Add {
    Add {
        alias: alias.to_owned(),
        fingerprint: identity.public().fingerprint(),
    }
}

/// Restarts a node as a restore leaves it: without the folder by which it knows its own store.
fn restart_as_copy(node: TestNode) -> TestNode {
    std::fs::remove_file(node.node().dir.file("votes/voter")).unwrap();
    node.restart()
}

#[test]
fn only_an_addition_undoes_a_removal() {
    let a = TestNode::start("a");
    let other = Identity::generate();
    let fingerprint = a.call(&entry("other", &other)).unwrap().fingerprint;
    a.call(&Remove {
        fingerprint,
        scope: Scope::Node,
    })
    .unwrap();

    let a = a.restart();
    let entries = vec![entry("other", &other)];
    assert_eq!(a.call(&Import { entries }).unwrap().removed.len(), 1);
    assert!(!a.state().is_trusted(&other.public()));
    a.call(&entry("other", &other)).unwrap();
    assert!(a.state().is_trusted(&other.public()));
}

#[test]
fn import_with_a_taken_alias_trusts_nobody_and_says_which_entry() {
    let a = TestNode::start("a");
    let [first, second] = [Identity::generate(), Identity::generate()];
    let entries = vec![entry("same", &first), entry("Same", &second)];
    let error = a.call(&Import { entries }).map(drop).unwrap_err();
    assert_eq!(error.index(), Some(1));
    assert!(matches!(
        error.reason.as_deref(),
        Some(Reason::Trust(TrustReason::AliasTaken { .. }))
    ));
    assert!(!a.state().is_trusted(&first.public()));
}

#[test]
fn copy_trusts_a_member_after_catching_up_and_anyone_else_once_confirmed() {
    let [a, b] = team(["a", "b"]);
    let outsider = Identity::generate();
    a.call(&entry("outsider", &outsider)).unwrap();

    let a = restart_as_copy(a);
    until("the hold ends", || a.state().is_trusted(&b.node().me));
    assert!(!a.state().is_trusted(&outsider.public()));
    a.call(&Confirm).unwrap();
    assert!(a.state().is_trusted(&outsider.public()));
}
