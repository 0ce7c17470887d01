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
const CHANGES: &str =
    "s/= zext/= zext nneg/; s/= or /= or disjoint /; s/mul i32 %x, 2/shl i32 %x, 1/";

pub struct Run {
    pub tree: Tree,
    /// The flags that run the new compiler's tests.
    pub tools: String,
}

fn test(instruction: &str) -> String {
    format!(
        "; RUN: opt -S %s | FileCheck %s\n; CHECK: %r = {instruction}\n\
         define i32 @f(i32 %x, i8 %small) {{\n  %r = {instruction}\n  ret i32 %r\n}}\n"
    )
}

/// Four tests `widen/N.ll` with one cause, `or.ll` with another, `double.ll` with none, and
/// `green.ll` and `unsupported.ll`, which need nobody. The report is `../page.html`.
pub fn red_run() -> Option<Run> {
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
        ("../new/opt", &format!("#!/bin/sh\nsed '/^;/d; {CHANGES}' \"$2\"\n")),
    ]);
    for (index, width) in [16, 24, 32, 64].into_iter().enumerate() {
        tree.write(format!("widen/{index}.ll"), test(&format!("zext i8 %small to i{width}")));
    }
    tree.shell("chmod +x ../old/opt ../new/opt").exits(0);
    let tools = format!("--llvm-bin {llvm} --lit lit");
    let reports = "--report ../page.html --report ../page.md --report ../page.json";
    tree.shell(&format!("irmigrate test {tools} --old-lit 'lit -Dbin=old' {reports} > ../ending"))
        .exits(1);
    Some(Run { tree, tools })
}
