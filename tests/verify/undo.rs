//! `undo`, after commands that need no LLVM.

use std::fs;

use crate::support::*;

#[test]
fn it_takes_back_one_command_at_a_time_and_leaves_a_changed_file() {
    let (typed, crlf) = ("declare void @f(i8* nocapture)\n", "declare void @g(i8*)\r\n");
    let tree = Tree::new(&[("a.ll", typed), ("b.ll", typed), ("sub/c.ll", crlf)]);
    tree.run("undo").exits(1).complains("nothing to undo");
    tree.run("apply").exits(0);
    let opaque = tree.read("a.ll");
    tree.run("apply --to 22").exits(0);
    let upgraded = tree.read("b.ll");
    tree.write("b.ll", format!("{upgraded}; Mine.\n"));

    tree.run("undo").exits(1).prints("Restored 1 file.").complains("b.ll is left as it is");
    assert_eq!(tree.read("a.ll"), opaque);
    tree.run("undo sub").exits(0);
    assert_eq!([tree.read("a.ll"), tree.read("sub/c.ll")], [&*opaque, crlf]);
    tree.run("undo").exits(1).prints("Restored 1 file.");
    assert_eq!([tree.read("a.ll"), tree.read("b.ll")], [typed, &format!("{upgraded}; Mine.\n")]);

    // A file that was left is restored once it is as the command wrote it.
    tree.write("b.ll", upgraded);
    tree.shell("irmigrate undo && irmigrate undo").exits(0);
    assert_eq!(tree.read("b.ll"), typed);
}

#[test]
fn it_outlives_a_damaged_database_and_writes_no_damaged_text() {
    let tree = Tree::new(&[("a.ll", TYPED), ("b.ll", CAST)]);
    tree.run("apply -j1").exits(0);
    let migrated = tree.read("b.ll");
    tree.write(".irmigrate/journal.sqlite", "garbage".repeat(1000));
    let history = tree.shell("printf %s .irmigrate/history-2-*").stdout;
    let mut bytes = fs::read(tree.path(&history)).unwrap();
    let at = bytes.windows(7).position(|word| word == b"bitcast").unwrap();
    bytes[at] = b'B';
    tree.write(history, bytes);
    tree.run("undo").exits(1).complains("b.ll is left as it is: its former text is lost");
    assert_eq!([tree.read("a.ll"), tree.read("b.ll")], [TYPED, &migrated]);
}

#[test]
fn a_file_is_replaced_only_if_its_text_can_be_kept_unless_nothing_can() {
    // The migration shortens it to less than the limit on the size of a file.
    let large = format!("declare void @f(%{}*)\n", "t".repeat(1 << 20));
    let tree = Tree::new(&[("a.ll", &large), ("b.ll", TYPED)]);
    tree.shell("trap '' XFSZ; ulimit -f 1000; irmigrate apply")
        .exits(2)
        .complains("cannot be kept for `undo`");
    assert!(tree.read("a.ll") == large && tree.read("b.ll") == OPAQUE);
    tree.run("undo").exits(0);
    assert_eq!(tree.read("b.ll"), TYPED);

    tree.shell("rm -r .irmigrate && touch .irmigrate").exits(0);
    tree.run("apply").exits(0).complains("there will be no undo");
    assert_eq!(tree.read("a.ll"), OPAQUE);
}
