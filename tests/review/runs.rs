//! A run of tests with every kind of result. Its old and new compilers are scripts.

use crate::support::*;

const LIT_CONFIGURATION: &str = "\
import lit.formats, os
here = os.path.dirname(__file__)
config.name = 'suite'
config.test_format = lit.formats.ShTest()
config.suffixes = ['.ll']
config.test_exec_root = os.path.join(here, '..', 'output')
config.environment['PATH'] = os.pathsep.join([os.path.join(here, '..', lit_config.params.get('bin', 'new')), LLVM, os.environ['PATH']])
";

/// What the new compiler prints in another way.
const CHANGES: &str = r"s/= zext/= zext nneg/; s/= or /= or disjoint /
s/%r = sub i32 %x, 0/%twice = add i32 %x, %x\n  %r = sub i32 %twice, %x/
s/mul i32 %x, 2/shl i32 %x, 1/; s/xor i32 %x, 4/xor i32 %x, 5/";

const CRASH: &str =
    "if grep -q crash \"$2\"; then echo 'opt: error: no such pass' >&2; exit 1; fi\n";

pub struct Run {
    pub tree: Tree,
    /// The flags that run the new compiler's tests.
    pub tools: String,
}

impl Run {
    /// Puts the tests under git, in one commit.
    pub fn committed(self) -> Self {
        let identity = "git config user.name t && git config user.email t@example.invalid";
        self.tree
            .shell(&format!("git init -q && {identity} && git add . && git commit -qm Start"))
            .exits(0);
        self
    }
}

/// What git prints, line by line.
pub fn git(tree: &Tree, arguments: &str) -> Vec<String> {
    tree.shell(&format!("git {arguments}")).exits(0).stdout.lines().map(Into::into).collect()
}

pub fn test(instruction: &str) -> String {
    format!(
        "; RUN: opt -S %s | FileCheck %s\n; CHECK: %r = {instruction}\n\
         define i32 @f(i32 %x, i8 %small) {{\n  %r = {instruction}\n  ret i32 %r\n}}\n"
    )
}

/// Four tests `widen/N.ll` with one cause, `or.ll` with another, `double.ll`, which is proved, and
/// `green.ll` and `unsupported.ll`, which need nobody. The report is `../page.html`.
pub fn red_run() -> Option<Run> {
    red_run_with(&[])
}

/// Also `grown.ll`, `wrong.ll`, which is miscompiled, and two tests `crash/N.ll` with one error.
pub fn run_of_every_kind() -> Option<Run> {
    let crash = test("add i32 %x, 1") + "; crash\n";
    red_run_with(&[
        ("grown.ll", &test("sub i32 %x, 0")),
        ("wrong.ll", &test("xor i32 %x, 4")),
        ("crash/0.ll", &crash),
        ("crash/1.ll", &crash),
    ])
}

pub fn red_run_with(more: &[(&str, &str)]) -> Option<Run> {
    let llvm = std::env::var("IRMIGRATE_LLVM_BIN").unwrap_or("/usr/lib/llvm-15/bin".to_owned());
    let has_llvm = std::path::Path::new(&llvm).join("FileCheck").exists();
    if !available("LLVM 15", has_llvm) || !has(&["lit", "--version"]) {
        return None;
    }
    let tree = Tree::new(&[
        ("lit.cfg.py", &LIT_CONFIGURATION.replace("LLVM", &format!("{llvm:?}"))),
        ("or.ll", &test("or i32 %x, 8")),
        ("double.ll", &test("mul i32 %x, 2")),
        ("green.ll", &test("add i32 %x, 1")),
        ("unsupported.ll", &format!("; REQUIRES: nothing\n{}", test("add i32 %x, 1"))),
        ("../old/opt", "#!/bin/sh\nsed '/^;/d' \"$2\"\n"),
        ("../new/opt", &format!("#!/bin/sh\nsed '/^;/d; {CHANGES}' \"$2\"\n{CRASH}")),
    ]);
    for (index, width) in [16, 24, 32, 64].into_iter().enumerate() {
        tree.write(format!("widen/{index}.ll"), test(&format!("zext i8 %small to i{width}")));
    }
    more.iter().for_each(|(name, text)| tree.write(name, text));
    tree.shell("chmod +x ../old/opt ../new/opt").exits(0);
    let tools = format!("--llvm-bin {llvm} --lit lit");
    let reports = "--report ../page.html --report ../page.md --report ../page.json";
    tree.shell(&format!("irmigrate test {tools} --old-lit 'lit -Dbin=old' {reports} > ../ending"))
        .exits(1);
    Some(Run { tree, tools })
}
