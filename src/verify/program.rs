//! Tells whether two printouts of LLVM are the same program, but for pointers, no-ops and names.

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::opaque;
use crate::mend::{Class, CompilerOutput, Language, SectionKind, Strictness, is_numbered};

/// The first place where two modules are different programs.
pub(super) struct PrintedMismatch {
    /// Without its `@`.
    pub function: Option<Vec<u8>>,
    pub old: Option<Vec<u8>>,
    pub new: Option<Vec<u8>>,
}

/// A line that counts, with its values numbered in the order in which they appear.
struct PrintedStatement<'a> {
    text: &'a [u8],
    function: Option<&'a [u8]>,
    words: Vec<u64>,
}

/// Compares LLVM's own upgrade of a module with its printout of ours.
pub(super) fn first_mismatch(old: &[u8], new: &[u8]) -> Option<PrintedMismatch> {
    let [old, new] = [old, new].map(|module| {
        CompilerOutput::new(bstr::join("\n", opaque::lines(module)), Strictness::Rewrite)
    });
    let [old, new] = [&old, &new].map(statements);
    let agree = |(old, new): (&PrintedStatement, &PrintedStatement)| {
        old.words == new.words || is_rebuilt(old, new)
    };
    let index = (0..old.len().max(new.len()))
        .find(|&it| !old.get(it).zip(new.get(it)).is_some_and(agree))?;
    let [old, new] = [old.get(index), new.get(index)];
    Some(PrintedMismatch {
        function: old.and_then(|it| it.function).map(Vec::from),
        old: old.map(|it| it.text.to_vec()),
        new: new.map(|it| it.text.to_vec()),
    })
}

/// Types, metadata nodes, attribute groups and intrinsics count only where they are used.
fn statements(listing: &CompilerOutput) -> Vec<PrintedStatement<'_>> {
    let mut statements = Vec::new();
    for section in &listing.sections {
        let name = &section.name[..];
        let counts_where_used = is_numbered(name) && !name.starts_with(b"@")
            || name.starts_with(b"%")
            || name.starts_with(b"?")
            || name.starts_with(b"@llvm.")
                && listing.line(section.lines.start).starts_with(b"declare");
        if section.language == Language::Ir
            && section.kind != SectionKind::Function
            && counts_where_used
        {
            continue;
        }
        let function = (section.language == Language::Ir && section.kind == SectionKind::Function)
            .then(|| &name[1..]);
        let mut numbers = FxHashMap::default();
        for line in listing.essential(section.lines.clone()) {
            let words = listing.lines[line].words.iter().map(|word| {
                let next = numbers.len() as u64;
                match word.class {
                    Class::Result | Class::Value => *numbers.entry(word.key).or_insert(next),
                    // A block of another function may have another number.
                    Class::BlockAddress
                        if listing.word(word)[1..].iter().all(u8::is_ascii_digit) =>
                    {
                        0
                    }
                    _ => word.key,
                }
            });
            statements.push(PrintedStatement {
                text: listing.line(line),
                function,
                words: words.collect(),
            });
        }
    }
    statements
}

/// LLVM builds a call anew when it renames the intrinsic, and loses its flags and attributes.
fn is_rebuilt(upgraded: &PrintedStatement, ours: &PrintedStatement) -> bool {
    let values =
        |line: &PrintedStatement| line.text.iter().filter(|byte| b"%@".contains(byte)).count();
    let mut words = ours.words.iter();
    upgraded.text.contains_str("call ")
        && upgraded.text.contains_str(" @llvm.")
        && values(upgraded) == values(ours)
        && upgraded.words.iter().all(|word| words.any(|other| other == word))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_same(old: &str, new: &str) -> bool {
        let [old, new] = [old, new].map(|body| {
            format!("source_filename = \"a\"\ndefine void @f(ptr %p, ptr %q) {{\n{body}")
        });
        first_mismatch(old.as_bytes(), new.as_bytes()).is_none()
    }

    #[test]
    fn no_ops_and_names_make_no_difference_and_any_other_change_does() {
        assert!(is_same(
            " %1 = bitcast ptr %p to ptr\n %2 = load i8, ptr %1\n}",
            " %1 = load i8, ptr %p\n}"
        ));
        for (old, new) in [
            (" store i8 0, ptr %p", " store i8 0, ptr %q"),
            (" %c = bitcast ptr %p to ptr\n store i8 0, ptr %c", " store i8 0, ptr %q"),
            (" %g = getelementptr i8, ptr %p, i64 1\n store i8 0, ptr %g", " store i8 0, ptr %p"),
            (" %g = getelementptr i32, ptr %p, i64 1", " %g = getelementptr i8, ptr %p, i64 4"),
            (" %c = bitcast i32 1 to float\n call void @g(float %c)", " call void @g(float 1)"),
            (" store i8 0, ptr %p, align 4", " store i8 0, ptr %p, align 1"),
            (" store i8* null, i8** %p", " store ptr addrspace(1) null, ptr %p"),
            (
                " %a = bitcast ptr %b to ptr\n %b = bitcast ptr %a to ptr\n store i8 0, ptr %a",
                " store i8 0, ptr %p",
            ),
        ] {
            assert!(is_same(old, old) && !is_same(old, new), "{old}");
        }
    }

    #[test]
    fn types_metadata_and_attributes_count_by_content() {
        let module = |number: u8, field: &str, leaf: &str, attribute: &str| {
            format!(
                " %a = alloca %t.{number}, !x !{number}\n call void @g() #{number}\n}}\n%t.{number} = type {{ {field} }}\n\
                 attributes #{number} = {{ {attribute} }}\n!{number} = distinct !{{!{number}, !9}}\n!9 = !{{i32 {leaf}}}\n"
            )
        };
        let old = module(0, "i8", "1", "cold");
        assert!(is_same(&old, &module(1, "i8", "1", "cold")));
        for new in [
            module(0, "i16", "1", "cold"),
            module(0, "i8", "2", "cold"),
            module(0, "i8", "1", "hot"),
        ] {
            assert!(!is_same(&old, &new));
        }
    }

    #[test]
    fn a_call_that_llvm_rebuilt_may_have_lost_attributes_and_nothing_else() {
        let upgraded = " call void @llvm.prefetch.p0(ptr %p)";
        assert!(is_same(upgraded, " tail call void @llvm.prefetch.p0(ptr nonnull %p)"));
        assert!(!is_same(upgraded, " call void @llvm.prefetch.p0(ptr %q, ptr %p)"));
    }
}
