//! Respells a printout with opaque pointers, by the passes that respell checks. LLVM's own upgrade
//! leaves the names of a fork's intrinsics as they were.

use std::sync::LazyLock;

use bstr::ByteSlice;

use crate::passes::Registry;
use crate::pipeline::{FileKind, Migration, PassOptions, Recipe, Settings};

const HEADER: &[u8] = b"// RUN: opt -S %s | FileCheck %s\n";
const DIRECTIVE: &[u8] = b"// CHECK{LITERAL}: ";

/// None of these passes adds or removes a line.
static RESPELLING: LazyLock<Migration> = LazyLock::new(|| {
    let registry = Registry::builtin();
    let passes = ["typed-pointers", "remangle-intrinsics", "fold-constant-casts"];
    let recipe = Recipe::of_passes(&registry, &passes).expect("the passes are built in");
    // A fork's intrinsics may have any prefix.
    let mut options = PassOptions::default();
    options.set(&registry, passes[1], "prefixes", r#"[""]"#).expect("the option is a list");
    Migration::new(&recipe, Settings::default(), &options)
});

/// The lines of `output`, without their endings.
pub(super) fn lines(output: &[u8]) -> Vec<Vec<u8>> {
    let mut lines: Vec<Vec<u8>> = output.lines().map(<[u8]>::to_vec).collect();
    let may_change = |line: &[u8]| {
        ["*", ".p", "bitcast (", "getelementptr (", "getelementptr inbounds ("]
            .iter()
            .any(|sign| line.contains_str(sign))
            && !["RUN:", "irmigrate:"].iter().any(|word| line.contains_str(word))
    };
    let mut chosen: Vec<&mut Vec<u8>> = lines.iter_mut().filter(|line| may_change(line)).collect();
    let mut checks = HEADER.to_vec();
    for line in &chosen {
        checks.extend([DIRECTIVE, line, b"\n"].concat());
    }
    if let Some(respelled) = RESPELLING.run(&checks, FileKind::Source).output {
        for (line, check) in chosen.iter_mut().zip(respelled.lines().skip(1)) {
            **line = check[DIRECTIVE.len().min(check.len())..].to_vec();
        }
    }
    lines
}
