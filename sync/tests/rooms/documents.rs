use automerge::{ActorId, AutoCommit, Change, ObjType, ROOT, transaction::Transactable};
use parlor_crypto::Hash;
use parlor_sync::documents::{BadChange, Document, Edit, MAX_DOCUMENT};
use proptest::prelude::*;

fn edit(base: &[Vec<u8>], actor: u8, text: &str, fields: &[(&str, Option<&str>)]) -> Vec<u8> {
    Document::load(base)
        .0
        .edit(
            [actor; 16],
            Edit {
                fields,
                ..Edit::text(text)
            },
        )
        .unwrap()
        .remove(0)
}

/// Makes the checksum of an altered change right again, as its author could.
fn resealed(mut change: Vec<u8>) -> Vec<u8> {
    let checksum = Hash::of(&change[8..]);
    change[4..8].copy_from_slice(&checksum.0[..4]);
    change
}

#[test]
fn edits_made_apart_merge() {
    let base = vec![edit(&[], 1, "größe: ship on friday", &[])];
    let one = edit(
        &base,
        2,
        "größe: ship it on friday",
        &[("owner", Some("a"))],
    );
    let other = edit(
        &base,
        3,
        "größe: ship on monday",
        &[("owner", Some("b")), ("state", Some("open"))],
    );
    let (document, refused) = Document::load(&[base[0].clone(), one, other]);
    assert_eq!(
        (document.content().text.as_str(), refused),
        ("größe: ship it on monday", vec![])
    );
    assert_eq!(document.content().fields["owner"], ["a", "b"]);
    assert_eq!(document.content().field("state"), Some("open"));
}

/// The changes of a document that said `base`, and then each of `rewrites`, made apart.
fn apart(base: &str, rewrites: &[&str]) -> Vec<Vec<u8>> {
    let first = Document::load(&[])
        .0
        .edit([1; 16], Edit::text(base))
        .unwrap();
    let document = Document::load(&first).0;
    let rewrite =
        |(actor, text): (u8, &&str)| document.edit([actor; 16], Edit::text(text)).unwrap();
    first
        .iter()
        .cloned()
        .chain((2..).zip(rewrites).flat_map(rewrite))
        .collect()
}

/// The text, and then its other versions.
fn texts(changes: &[Vec<u8>]) -> Vec<String> {
    let (document, refused) = Document::load(changes);
    assert_eq!(refused, []);
    let others = document
        .content()
        .other_versions
        .iter()
        .map(|version| version.text.clone());
    [document.content().text.clone()]
        .into_iter()
        .chain(others)
        .collect()
}

#[test]
fn rewrites_that_do_not_overlap_merge() {
    for [base, older, newer, merged] in [
        ["a\nb", "A\nb", "a\nB", "A\nB"],
        ["a", "a\nb", "a\nc", "a\nb\nc"],
        ["a\r\n", "a\r\nb\r\n", "A\r\n", "A\r\nb\r\n"],
        ["a\nb\nc\n", "b\nc\n", "a\nb\n", "b\n"],
        ["a\n", "a\nb\n", "a\nb\nc\n", "a\nb\nc\n"],
        [
            "host x port 80",
            "host y port 80",
            "host x port 90",
            "host y port 90",
        ],
        ["port 80", "port 8080", "port 8080", "port 8080"],
        ["x 80\ny 1", "x 90\ny 1", "x 90\ny 2", "x 90\ny 2"],
    ] {
        assert_eq!(texts(&apart(base, &[older, newer])), [merged]);
    }
}

#[test]
fn rewrites_that_overlap_keep_the_latest_and_show_the_other() {
    for [base, older, newer] in [
        ["port 80", "port 8080", "port 9090"],
        ["port 80", "port 80 udp", "port 80 tcp"],
        ["port 80", "port", "port 90"],
        ["a\nport 80\nb", "a\nb", "a\nport 90\nb"],
        ["", "port 80", "port 90"],
        ["", "host x\nport 80\n", "host x\nport 90\n"],
    ] {
        assert_eq!(texts(&apart(base, &[older, newer])), [newer, older]);
    }
    assert_eq!(texts(&apart("a\n", &["a\nb\n", ""])), ["a\nb\n", ""]);
}

#[test]
fn only_a_rewrite_of_the_text_settles_its_versions() {
    let mut changes = apart("port 80 open", &["port 90 open", "port open"]);
    let field = Edit {
        fields: &[("state", Some("open"))],
        ..Edit::default()
    };
    changes.extend(Document::load(&changes).0.edit([7; 16], field).unwrap());
    assert_eq!(texts(&changes), ["port open", "port 90 open"]);
    for choice in ["port open", "port 90 open", "port 90open"] {
        let settled = [changes.clone(), vec![edit(&changes, 8, choice, &[])]].concat();
        assert_eq!(texts(&settled), [choice]);
    }
}

#[test]
fn versions_that_add_up_to_more_than_the_limit_can_be_replaced() {
    let rewrites = ["a", "b", "c", "d"].map(|letter| letter.repeat(50_000) + "\n");
    let mut changes = apart("", &rewrites.each_ref().map(String::as_str));
    assert!(texts(&changes).iter().eq(rewrites.iter().rev()));
    changes.extend(
        Document::load(&changes)
            .0
            .edit([9; 16], Edit::text("short"))
            .unwrap(),
    );
    assert_eq!(texts(&changes), ["short"]);
}

#[test]
fn first_change_of_every_document_never_differs() {
    let change = Change::from_bytes(edit(&[], 1, "x", &[])).unwrap();
    assert_eq!(
        change.deps()[0].to_string(),
        "d7776c7c30d635c598d653f66d70e450be4ef3cee792255b58e8a7e4cc0fe88f"
    );
}

#[test]
fn longest_text_can_be_replaced_whole_and_a_longer_one_is_refused() {
    let base = vec![edit(&[], 1, &"a".repeat(MAX_DOCUMENT), &[])];
    let next = edit(&base, 2, &"b".repeat(MAX_DOCUMENT), &[]);
    let document = Document::load(&[base[0].clone(), next]).0;
    assert_eq!(document.content().text, "b".repeat(MAX_DOCUMENT));
    let too_long = "c".repeat(MAX_DOCUMENT + 1);
    assert_eq!(
        document.edit([3; 16], Edit::text(&too_long)),
        Err(BadChange::TooLong(MAX_DOCUMENT + 1))
    );
}

#[test]
fn crafted_changes_are_left_out_with_their_cause() {
    let good = edit(&[], 1, "kept", &[]);
    let mut bomb = AutoCommit::new().with_actor(ActorId::from([7; 16]));
    let list = bomb.put_object(ROOT, "list", ObjType::List).unwrap();
    bomb.splice(
        &list,
        0,
        0,
        (0..140_000).map(|_| automerge::ScalarValue::Null),
    )
    .unwrap();
    let bomb = bomb.get_last_local_change().unwrap().raw_bytes().to_vec();
    assert!(bomb.len() < 200);
    let compressed = Change::from_bytes(edit(&[], 2, &"z".repeat(5000), &[]))
        .unwrap()
        .bytes()
        .into_owned();
    let mut gap = Change::from_bytes(edit(&[], 3, "gap", &[]))
        .unwrap()
        .decode();
    gap.seq = 5;
    let gap = Change::from(gap).raw_bytes().to_vec();
    let same_actor = edit(&[], 1, "again", &[]);

    let (document, refused) =
        Document::load(&[good, bomb, compressed, gap, same_actor, b"junk".to_vec()]);
    assert_eq!(document.content().text, "kept");
    use BadChange::*;
    assert_eq!(
        refused,
        [
            (1, TooManyOperations),
            (2, Compressed),
            (3, Inconsistent),
            (4, Inconsistent),
            (5, Malformed)
        ]
    );
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 2000, ..crate::seeded() })]

    #[test]
    fn rewrites_made_apart_lose_no_word_and_make_up_none(
        base in "([a-d][ \n]){0,6}[a-d]",
        older in "([a-dx][ \n]){0,6}[a-dx]",
        newer in "([a-dy][ \n]){0,6}[a-dy]",
    ) {
        let shown = texts(&apart(&base, &[&older, &newer]));
        prop_assert!(shown[0].split_whitespace().all(|word| word.len() == 1), "{shown:?}");
        prop_assert_eq!(shown.concat().matches('x').count(), older.matches('x').count());
        prop_assert_eq!(shown.concat().matches('y').count(), newer.matches('y').count());
    }

    #[test]
    fn rewrite_gives_exactly_its_text(old in "[aö𝄞 \r\n]{0,30}", new in "[aö𝄞 \r\n]{0,30}") {
        prop_assert_eq!(texts(&apart(&old, &[&new])), [new]);
    }

    #[test]
    fn altered_change_spoils_no_other(flips in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4)) {
        let base = vec![edit(&[], 1, "one two", &[("kept", Some("yes"))])];
        let mut altered = edit(&base, 2, "one three", &[("other", Some("no"))]);
        for (at, byte) in flips {
            *at.get_mut(&mut altered[8..]) = byte;
        }
        let (document, refused) = Document::load(&[base[0].clone(), resealed(altered)]);
        prop_assert!(refused.iter().all(|(at, _)| *at == 1));
        prop_assert_eq!(document.content().field("kept"), Some("yes"));
    }
}
