//! `irmigrate.toml`.

use std::path::Path;

use crate::support::*;

#[test]
fn init_writes_the_defaults_once() {
    let tree = Tree::new(&[("a.ll", TYPED)]);
    tree.run("check");
    tree.run("init").exits(0);
    tree.run("check").exits(1).prints("(1 cached)");
    tree.run("init").exits(2).complains("already exists");
}

#[test]
fn patterns_and_endings_choose_the_files() {
    let test = format!("; RUN: my-opt %s\n{TYPED}");
    let names = [
        "lib/a.ll",
        "test/a-typed.ll",
        "test/a.ll",
        "test/a.my.ir",
        "test/old/a.ll",
        "test/old/keep.ll",
    ];
    let tree = Tree::new(&names.map(|name| (name, test.as_str())));
    tree.write("irmigrate.toml", "extra-endings = ['.my.ir']\ninclude = ['./test']\nexclude = ['*-typed.ll', 'old/', '!keep.ll']");
    assert_eq!(tree.unmigrated(""), ["test/a.ll", "test/a.my.ir", "test/old/keep.ll"]);
    assert_eq!(tree.unmigrated("test/old/a.ll lib"), [""; 0]);
    tree.write("../other.toml", "endings = ['ir']");
    assert_eq!(tree.unmigrated("--config ../other.toml"), ["test/a.my.ir"]);
}

#[test]
fn overrides_stack_in_order_and_the_command_line_wins() {
    let tree = Tree::new(&[("a.ll", CAST), ("casts/a.ll", CAST), ("casts/plain.ll", CAST)]);
    tree.write(
        "irmigrate.toml",
        "\
[[override]]
paths = ['casts/']
options.drop-casts.keep-casts = true
[[override]]
paths = ['plain.ll']
options.drop-casts.keep-casts = false
",
    );
    let kept = |arguments: &str| {
        tree.run(&format!("diff {arguments}")).stdout.matches("+  %q = bitcast").count()
    };
    assert_eq!([kept("a.ll casts/plain.ll"), kept("casts/a.ll")], [0, 1]);
    assert_eq!([kept("--keep-bitcasts"), kept("--set drop-casts.keep-casts=false")], [3, 0]);
}

#[test]
fn scope_limits_a_run_to_checks_or_to_ir() {
    let test = |check: &str, module: &str| {
        format!("; RUN: my-opt %s | FileCheck %s\n; CHECK: {check}{module}")
    };
    let tree = Tree::new(&[("irmigrate.toml", "scope = 'checks'\n[tools]\nmy-opt = 'ir'")]);
    assert_eq!(tree.filter("apply -", &test(TYPED, TYPED)).stdout, test(OPAQUE, TYPED));
    assert_eq!(
        tree.filter("apply - --set scope=ir", &test(TYPED, TYPED)).stdout,
        test(TYPED, OPAQUE)
    );
    let assembly =
        tree.filter("apply - --set scope=all --set tools.my-opt=assembly", &test(TYPED, TYPED));
    assert_eq!(assembly.stdout, test(TYPED, OPAQUE));
}

#[test]
fn a_recipe_of_the_users_is_found_beside_the_configuration() {
    let tree = Tree::new(&[
        ("irmigrate.toml", "migration = 'tools/mine.toml'"),
        ("tools/mine.toml", "version = 1\ninclude = ['opaque-pointers']"),
        ("sub/a.ll", TYPED),
    ]);
    tree.run_in("sub", "check").exits(1);
    assert_eq!(tree.report("check")["migration"], "tools/mine.toml");
}

#[test]
fn a_tree_keeps_its_rules_when_named_from_outside() {
    let tree = Tree::new(&[
        ("inner/irmigrate.toml", "exclude = ['/a.ll']"),
        ("inner/a.ll", TYPED),
        ("inner/b.ll", TYPED),
    ]);
    assert_eq!(tree.unmigrated("inner"), ["b.ll"]);
    tree.run("check").complains("inner/irmigrate.toml is not used");
}

#[test]
fn a_mistake_is_named_with_its_line_and_the_nearest_name() {
    for (text, expected) in [
        ("\nexclud = []", ":2:1: unknown key `exclud`; did you mean `exclude`?"),
        (
            "frozen_prefixes = []",
            ":1:1: unknown key `frozen_prefixes`; did you mean `frozen-prefixes`?",
        ),
        (
            "[[override]]\npaths = ['a']\nforse = true",
            ":3:1: unknown key `forse`; did you mean `force`?",
        ),
        ("\n[[override]]\nforce = true", ":2:1: an override needs `paths`"),
        ("[override]\npaths = []", ":1:1: expected a list of tables: write `[[override]]`"),
        ("[options.dropcasts]", ":1:10: unknown pass `dropcasts`; did you mean `drop-casts`?"),
        ("migration = 'opaque'", ":1:13: unknown recipe `opaque`"),
        (
            "\n\nscope = 'check'",
            ":3:9: unknown variant `check`, expected one of `all`, `checks`, `ir`",
        ),
        ("[tools]\nmine = 3", ":2:8: "),
        ("\nexclude = ['a[']", ":2:11: error parsing glob 'a['"),
        ("endings = ['ll, mir']", "`ll, mir` is not a file ending"),
        ("force = ", ":1:9: "),
        ("version = 2", ":1:11: this irmigrate reads version 1"),
    ] {
        Tree::new(&[("irmigrate.toml", text)])
            .run("check")
            .exits(2)
            .complains("irmigrate.toml:")
            .complains(expected);
    }
}

#[test]
fn a_configuration_from_windows_reads_the_same() {
    let tree = Tree::new(&[
        ("irmigrate.toml", "\u{feff}version = 1\r\nexclude = [\"a.ll\"]\r\n"),
        ("a.ll", TYPED),
        ("b.ll", TYPED),
    ]);
    assert_eq!(tree.unmigrated(""), ["b.ll"]);
}

#[test]
fn the_schema_accepts_what_irmigrate_does() {
    let tree = Tree::new(&[
        ("good.toml", "[[override]]\npaths = ['a']\noptions.drop-casts.keep-casts = true"),
        ("bad.toml", "scope = 'some'"),
    ]);
    tree.write("schema.json", tree.run("schema").exits(0).stdout);
    for (file, code) in [
        (Path::new(PROJECT).join("config.toml"), 0),
        (tree.path("good.toml"), 0),
        (tree.path("bad.toml"), 1),
    ] {
        validate(&tree.path("schema.json"), &file).map(|ran| ran.exits(code));
    }
}
