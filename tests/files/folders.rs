//! A folder as one offer.

use std::{
    ffi::OsStr,
    os::unix::{
        ffi::OsStrExt,
        fs::{PermissionsExt, symlink},
    },
};

use super::*;

#[test]
fn a_folder_arrives_whole_with_its_executable_bits_and_inner_links() {
    let [a, b] = team(["a", "b"]);
    for folder in ["dist/bin", "dist/empty", "dist/many"] {
        fs::create_dir_all(a.path(folder)).unwrap();
    }
    fs::write(a.path("dist/bin/run"), "#!/bin/sh").unwrap();
    fs::set_permissions(a.path("dist/bin/run"), PermissionsExt::from_mode(0o4755)).unwrap();
    fs::write(a.path("dist/.data\n"), content(700_000)).unwrap();
    if cfg!(target_os = "linux") {
        fs::write(a.path("dist").join(OsStr::from_bytes(b"caf\xe9")), "").unwrap();
    }
    (0..100)
        .for_each(|number| fs::write(a.path(&format!("dist/many/{number}")), [number]).unwrap());
    symlink("../bin/run", a.path("dist/many/link")).unwrap();
    let id = a.send("dist/", &[]).data()["id"]
        .as_str()
        .unwrap()
        .to_owned();
    b.sees(&id, "offered");
    b.get("dist", &[]).data();
    b.get("dist/", &[]).data();
    assert_eq!(b.received(), ["dist", "dist-2"]);

    let compared = Outcome::of(
        a.home
            .program("diff")
            .arg("-r")
            .args([a.path("dist"), b.path("in/dist")]),
    );
    assert_eq!(compared.code, Some(0), "{compared:?}");
    let special = |name| b.path(name).metadata().unwrap().permissions().mode() & 0o7100;
    assert_eq!(
        ["in/dist/bin/run", "in/dist/many/1"].map(special),
        [0o100, 0]
    );
    assert_eq!(
        fs::read_link(b.path("in/dist/many/link")).unwrap().to_str(),
        Some("../bin/run")
    );
}

#[test]
fn a_folder_with_a_way_out_or_a_pipe_is_not_sent() {
    let [a] = room(["a"]);
    fs::create_dir(a.path("dist")).unwrap();
    for target in ["/etc", "../secret", "here/.."] {
        symlink(target, a.path("dist/link")).unwrap();
        a.send("dist", &[])
            .refused(6, "may lead outside the folder");
        fs::remove_file(a.path("dist/link")).unwrap();
    }
    assert!(
        a.home
            .program("mkfifo")
            .arg("dist/pipe")
            .status()
            .unwrap()
            .success()
    );
    a.send("dist", &[]).refused(6, "dist/pipe\" is a pipe");
    assert!(a.offers().is_empty() && a.stored_blobs().is_empty());
}
