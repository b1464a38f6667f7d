use std::{fs, path::PathBuf};

use super::*;

fn protect(node: &Node) {
    fs::write(node.home.path().join("secret"), "sesame").unwrap();
    node.ok(&["node", "passphrase", "--new-file", "secret"]);
}

fn plain_keys(node: &Node) -> Vec<PathBuf> {
    let mut files = files_holding(&node.home.path().join("parlor"), " plain ");
    files.retain(|file| file.ends_with("key"));
    files
}

/// Leaves `key` at `path` under the machine's folder of nodes.
fn leave_behind(node: &Node, path: &str, key: &[u8]) -> PathBuf {
    let file = node.home.path().join("parlor/nodes").join(path);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, key).unwrap();
    file
}

#[test]
fn restore_drops_no_passphrase_and_leaves_no_plain_key() {
    let [a] = room(["a"]);
    a.post("kept", &[]);
    a.ok(&["node", "backup", "plain"]);
    a.ok(&["node", "restore", "plain"]);
    assert_eq!(plain_keys(&a), [a.dir().join("key")]);
    protect(&a);
    assert_eq!(a.ok(&["node", "restore", "plain"])["protected"], true);
    a.run(&["room", "read", ROOM]).refused(6, "is locked");
    assert_eq!(plain_keys(&a), [] as [PathBuf; 0]);
    a.ok(&["node", "attach", "--passphrase-file", "secret"]);
    assert_eq!(a.texts(), ["kept"]);
}

#[test]
fn keys_that_earlier_restores_left_go_when_a_passphrase_is_set_or_the_node_starts() {
    let a = Node::new("a");
    let key = fs::read(a.dir().join("key")).unwrap();
    let of_another_node = fs::read(Node::new("b").dir().join("key")).unwrap();
    let only_copy = leave_behind(&a, ".b-before-1/key", &of_another_node);
    leave_behind(&a, ".a-before-1/key", &key);
    protect(&a);
    assert_eq!(plain_keys(&a), std::slice::from_ref(&only_copy));

    leave_behind(&a, ".a-before-2/key", &key);
    leave_behind(&a, ".restoring-x/node/key", &key);
    a.ok(&["node", "attach", "--passphrase-file", "secret"]);
    assert_eq!(plain_keys(&a), [only_copy]);
}

#[test]
fn no_plain_node_is_made_unasked_beside_a_protected_one() {
    let work = Node::new("work");
    protect(&work);
    on_machine(&work, &["trust", "export"]).refused(6, "node create default");
    assert_eq!(plain_keys(&work), [] as [PathBuf; 0]);
    work.home.node("default");
    on_machine(&work, &["trust", "export"]).data();
}
