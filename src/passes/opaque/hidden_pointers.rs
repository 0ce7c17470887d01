//! Mends checks of a pointer type that end, or go into a wildcard, before its `*`: `store i64 1,
//! i64` becomes `store i64 1, ptr`.

use crate::checks::Instruction;
use crate::document::{Document, Origin};
use crate::ir::Opcode;
use crate::passes::{Options, Pass};
use crate::syntax::{Bracket, Edits, Fidelity, Kind, Mode, Span, Tokens, contains, is_name_byte};
use crate::testfile::Reading;
use std::cell::LazyCell;
use std::ops::Range;

pub(super) const PASS: Pass = Pass::new("hidden-pointers", "Mends checks of a pointer type that never show its `*`.", run)
    .details(
        "The address of a `load`, `store` or `getelementptr` is a pointer whatever the check shows of it, \
         and so is a type that ends in an address space, or the first parameter of a `const` member function or a lambda. \
         A `%{{.*}}` that stands for a type may now match `ptr`.",
    )
    .example("; RUN: opt -S %s | FileCheck %s\n; CHECK: store i64 1, i64\n; CHECK: icmp eq %{{.*}} %p, null\n");

fn run(document: &mut Document, _: &Options) {
    let (text, checks) = (document.text(), document.checks());
    let mut edits = Edits::new();
    let has_type_wildcards = LazyCell::new(|| document.holds("%{{.") || document.holds("{{%."));
    for (index, directive) in
        checks.directives.iter().enumerate().filter(|_| document.edits_checks())
    {
        let pattern = &text[directive.pattern];
        if checks.reading(directive) != Reading::Ir
            || !(may_be_cut_short(pattern) || (*has_type_wildcards && may_free_wildcard(pattern)))
        {
            continue;
        }
        let piece = document.check_piece(index);
        if piece.mode == Mode::Pattern && piece.origin != Origin::Fragment {
            let (tokens, count) = (document.tokens(&piece), edits.count());
            if let Some(written) = cut_short(&tokens) {
                edits.replace(tokens.span_of(written), "ptr");
            }
            free_type_wildcards(&tokens, &mut edits);
            if edits.count() > count {
                let reason = "this forbade one type, and now forbids any pointer";
                document.claim(&piece, piece.span, Fidelity::Widens, reason, &mut edits);
            }
        }
    }
    document.apply(edits);
}

/// A quick test that spares lexing the many checks that show their operands whole.
fn may_be_cut_short(pattern: &[u8]) -> bool {
    let accesses = || {
        contains(pattern, "load")
            || contains(pattern, "store")
            || contains(pattern, "getelementptr")
    };
    (contains(pattern, ",") && !contains(pattern, ", ptr ") && accesses())
        || (pattern.ends_with(b")") && contains(pattern, "addrspace"))
        || ends_in_class(pattern)
}

/// Whether a pattern's last word opens a list of parameters with a named type.
fn ends_in_class(pattern: &[u8]) -> bool {
    let is_name = |byte: &&u8| is_name_byte(**byte);
    let name = pattern.iter().rev().take_while(is_name).count();
    pattern[..pattern.len() - name].ends_with(b"(%")
}

/// Whether a pattern stops at the type of a first parameter that is `this`, or else the address of the result.
pub(super) fn ends_in_object_parameter(tokens: &Tokens) -> bool {
    let Some(function) = tokens.len().checked_sub(3) else { return false };
    let name = tokens.text(function);
    let mangled = name.strip_prefix(b"@\"").or(name.strip_prefix(b"@")).unwrap_or_default();
    // In the Itanium C++ ABI, `NK` opens a `const` member's name, and `cl` is `operator()`.
    let is_local_lambda =
        mangled.starts_with(b"_ZZ") && contains(mangled, "ENK") && contains(mangled, "clE");
    (mangled.starts_with(b"_ZNK") || is_local_lambda)
        && tokens.is(function + 1, "(")
        && ["%class.", "%struct."]
            .iter()
            .any(|kind| tokens.text(function + 2).starts_with(kind.as_bytes()))
}

/// A quick test for [`free_type_wildcards`].
fn may_free_wildcard(pattern: &[u8]) -> bool {
    contains(pattern, "%{{.") || contains(pattern, "{{%.")
}

/// The pointee that a pattern shows in place of a whole pointer type.
fn cut_short(tokens: &Tokens) -> Option<Range<usize>> {
    if ends_in_object_parameter(tokens) {
        return Some(tokens.len() - 1..tokens.len());
    }
    if let Some(space) = tokens.address_space_before(tokens.len()) {
        let start = tokens.type_start(space.start).filter(|&start| {
            start > 0 && tokens.kind(start) != Kind::Hole && !tokens.is(start, "ptr")
        })?;
        return tokens
            .is_any(start - 1, &["alloca", "load", "to", "(", ",", "store", "ret", "phi"])
            .then_some(start..space.start);
    }
    let Instruction { opcode, operands, placed, .. } = Instruction::read(tokens)?;
    let address = operands
        .get(1)
        .filter(|_| matches!(opcode, Opcode::Load | Opcode::Store | Opcode::GetElementPtr))?;
    // A wildcard in the first operand may hide commas, and so more operands.
    let is_exact = placed > 0 || opcode == Opcode::Store;
    let is_unclosed = matches!(tokens.kind(address.start), Kind::Open(_))
        && tokens.partner(address.start).is_none()
        && !(address.start..tokens.len()).any(|index| tokens.kind(index) == Kind::Star);
    let end = tokens
        .type_end(address.start)
        .or(is_unclosed.then_some(tokens.len()))
        .filter(|&end| is_exact && (end == tokens.len() || tokens.is_regex(end)))?;
    let repeats_type = operands[0]
        .clone()
        .any(|start| tokens.same(start..start + end - address.start, address.start..end));
    let is_pointer = tokens.address_space(address.start..end).is_some()
        || (opcode == Opcode::GetElementPtr
            && tokens.kind(address.start) == Kind::Open(Bracket::Angle));
    (repeats_type
        && !is_pointer
        && tokens.kind(address.start) != Kind::Hole
        && !contains(tokens.text(address.start), "{{"))
    .then_some(address.start..end)
}

/// Turns `%{{.*}}` into `{{.*}}` where it stands for the type of an operand, so that it also
/// matches `ptr`.
fn free_type_wildcards(tokens: &Tokens, edits: &mut Edits) {
    for index in 1..tokens.len().saturating_sub(1) {
        let sigil = match tokens.text(index) {
            b"%{{.*}}" | b"%{{.+}}" => 0,
            b"{{%.*}}" | b"{{%.+}}" => 2,
            _ => continue,
        };
        let has_value = matches!(tokens.kind(index + 1), Kind::Local | Kind::Global)
            || tokens.is_any(index + 1, &["noundef", "null"])
            || tokens.text(index + 1).starts_with(b"[[");
        if has_value
            && !tokens.is_joined(index + 1)
            && tokens.is_any(index - 1, &["(", ",", "eq", "ne", "load", "store", "ret"])
        {
            let offset = tokens.span(index).start + sigil;
            edits.delete(Span::new(offset, offset + 1));
        }
    }
}
