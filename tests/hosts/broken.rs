//! Whatever a host holds, no reader panics and a second run changes nothing.

use crate::migration;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

/// A host's name, and what stands before, between and after the lines of a module in it.
const HOSTS: &[[&str; 4]] = &[
    ["a.c", "s = \"", "\\n\"\n  \"", "\\n\";"],
    ["a.c", "printf(\"", "\\n\\\n", "\");"],
    ["a.cpp", "R\"(\n  ", "\n  ", ")\""],
    ["a.cpp", "out << \"", "\" << std::endl << \"", "\";"],
    ["a.py", "f'''", "\n ", "'''"],
    ["a.py", "'\\n'.join(['", "',\n'", "'])"],
    ["a.jl", "\"\"\"\n  ", "\n  ", "\n  \"\"\""],
    ["a.jl", "raw\"", "\n", "\""],
    ["a.rs", "\"", "\\n\\\n  ", "\""],
    ["a.go", "`", "\n` + `", "`"],
    ["a.d", "q{", "\n", "}"],
    ["a.md", "> ```llvm\n> ", "\n> ", "\n> ```"],
    ["a.rst", ".. code:: llvm\n\n  ", "\n  ", ""],
    ["a.hs", "-- CHECK: ", "\n-- CHECK-NEXT: ", ""],
];

const MODULE: [&str; 8] = [
    "declare void @llvm.a.p0i8(i8*)",
    "define i64 @f(i8* %p) {",
    "  ; CHECK: bitcast i8* %p",
    "  %q = bitcast i8* %p to i16*",
    "",
    "  ret i64 or (i64 ptrtoint (i8* @g to i64), i64 1)",
    "}",
    "declare void @llvm.a.p0i16(i16*)",
];

#[rustfmt::skip]
const DAMAGE: &[&[u8]] = &[
    b"\"", b"'", b"`", b"\\", b"\\\\", b"\\\"", b"\\x", b"\\x2a", b"\\u{", b"\\u00e9", b"\\0", b"\\n", b"\\\n", b"\n", b"\r\n",
    b"\r", b"\t", b" ", b"{", b"}", b"{{", b"{}", b"{a}", b"{!", b"$", b"$a", b"$(", b"${a}", b"%", b"%%", b"%s", b"%(", b"*",
    b"\" \"", b"\" A \"", b"\" + a + \"", b"\" /* */ \"", b"/*", b"//", b"#=", b"q\"", b"\xe9", b"\xf8\xff0\xf9", b"\0", b"RUN:",
];

#[test]
fn damaged_hosts_are_survived() {
    let migration = migration("llvm-22", true);
    let config = Config { failure_persistence: None, ..Config::default() };
    let config = Config { cases: config.cases * 4, ..config };
    let (cases, unstable) = (config.cases, std::cell::Cell::new(0));
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let damage = prop::collection::vec((0..400usize, 0..4usize, select(DAMAGE)), 1..5);
    let result = runner.run(&(select(HOSTS), damage), |([name, open, joint, close], damage)| {
        let mut source = [open, &MODULE.join(joint), close].concat().into_bytes();
        for (place, length, bytes) in damage {
            let start = place % (source.len() + 1);
            source.splice(start..source.len().min(start + length), bytes.iter().copied());
        }
        let outcome = migration.run(name.as_ref(), &source);
        let is_unstable = outcome.findings.iter().any(|it| it.code == "unstable-rewrite");
        unstable.set(unstable.get() + u32::from(is_unstable));
        if let Some(output) = outcome.output {
            let again = migration.run(name.as_ref(), &output).output;
            let [source, output] = [source, output].map(bstr::BString::from);
            prop_assert!(again.is_none(), "{source}\n---\n{output}");
        }
        Ok(())
    });
    result.unwrap_or_else(|error| panic!("{error}"));
    assert!(unstable.get() * 100 < cases, "{} were left as unstable", unstable.get());
}
