//! Takes the pointee types out of an overloaded intrinsic's name: `@llvm.memset.p0i8.i64` becomes
//! `@llvm.memset.p0.i64`.

use super::hints;
use crate::document::{Document, Piece, Scope};
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::{Edits, Hole, Kind, Mode, Span, any_place, contains, holes};
use crate::testfile::Reading;
use memchr::memmem;

pub(super) const PASS: Pass = Pass::new(
    "remangle-intrinsics",
    "Takes pointee types out of intrinsic names: `.p0i8` becomes `.p0`.",
    run,
)
.example("declare void @llvm.memset.p0i8.i64(ptr, i8, i64, i1)\n")
.options(&[
    PassOption::new(
        "prefixes",
        r#"["llvm."]"#,
        "Functions whose names start with one of these are remangled.",
    ),
    PassOption::new("keep", "[]", "Functions whose names start with one of these are not."),
])
.findings(&[hints::OWN_NAME_IN_CHECK, hints::OWN_NAME_DECLARED]);

fn run(document: &mut Document, options: &Options) {
    hints::report_own_names(document, options);
    let text = document.text();
    let starts_with =
        |name: &[u8], list| options.list(list).any(|prefix| name.starts_with(prefix.as_bytes()));
    // A pattern may show only the end of a name.
    let triggers: Vec<_> = options.list("prefixes").chain([".p0"]).collect();
    let mut edits = Edits::new();
    let mut pieces = document.pieces(&triggers);
    pieces.retain(|piece| has_mangled_pointer(&text[piece.span]));
    let regexes = pieces.iter().filter(|piece| piece.mode == Mode::Pattern).flat_map(|piece| {
        let anonymous = holes(text, piece.span).filter(|hole| hole.name.is_none());
        anonymous.filter_map(|hole| Some(Piece { span: hole.regex?, mode: Mode::Regex, ..*piece }))
    });
    for piece in pieces.iter().copied().chain(regexes) {
        let tokens = document.tokens(&piece);
        for index in 0..tokens.len() {
            let written = tokens.text(index);
            let name = match (tokens.kind(index), written) {
                (Kind::Global, [b'@', b'"', .., b'"']) => {
                    Span::new(tokens.span(index).start + 2, tokens.span(index).end - 1)
                }
                (Kind::Global, _) => {
                    Span::new(tokens.span(index).start + 1, tokens.span(index).end)
                }
                (Kind::Word | Kind::Label, _) if piece.is_check() => tokens.span(index),
                _ => continue,
            };
            let is_partial = piece.is_check()
                && (tokens.kind(index) == Kind::Word || text[name].starts_with(b"{{"));
            if (is_partial || starts_with(&text[name], "prefixes"))
                && !starts_with(&text[name], "keep")
            {
                mangled_pointees(text, name).into_iter().for_each(|pointee| edits.delete(pointee));
            }
        }
    }
    document.apply(edits);
}

/// Whether a check demands an intrinsic whose name spells a pointee.
pub(super) fn expects_typed_name(document: &Document) -> bool {
    let text = document.text();
    let mut pieces = document.pieces_in_checks(&["@llvm."]);
    pieces.retain(|piece| has_mangled_pointer(&text[piece.span]) && !document.is_negative(piece));
    pieces.iter().map(|piece| document.tokens(piece)).any(|tokens| {
        let mut names = (0..tokens.len()).filter(|&at| tokens.text(at).starts_with(b"@llvm."));
        names.any(|name| !mangled_pointees(text, tokens.span(name)).is_empty())
    })
}

/// Whether checks of IR expect a name with a pointee although the module has none, as they do after
/// a run with `scope = "ir"`.
pub(super) fn has_stale_checks(document: &Document) -> bool {
    let text = document.text();
    let has_pointee = |dot: &usize| starts_type(&text[dot + ".p0".len()..]);
    let places: Vec<_> = memmem::find_iter(text, ".p0")
        .filter(has_pointee)
        .map(|dot| Span::new(dot, dot + 1))
        .collect();
    let pieces = document.pieces_at(&places);
    let is_expected = |piece: &Piece| piece.reading == Reading::Ir && !document.is_negative(piece);
    pieces.iter().all(Piece::is_check)
        && pieces.iter().any(is_expected)
        && !document.regions().modules.is_empty()
        && document.settings().scope == Scope::All
}

/// Whether some `p` is followed by an address space.
pub(super) fn has_mangled_pointer(text: &[u8]) -> bool {
    any_place(text, "p", |found| {
        let after_part =
            text[..found].last().is_some_and(|&byte| byte == b'.' || byte.is_ascii_digit());
        after_part && matches!(text.get(found + 1), Some(b'0'..=b'9' | b'{' | b'['))
    })
}

/// The dot-separated parts of a name. A dot in a hole separates nothing.
fn parts(text: &[u8], name: Span) -> Vec<Span> {
    let mut parts = vec![Span::at(name.start)];
    let mut offset = name.start;
    while offset < name.end {
        let separator = match text[offset..name.end] {
            [b'.', ..] => Some(1),
            [b'\\', b'.', ..] => Some(2),
            _ => None,
        };
        offset += separator
            .or_else(|| Hole::at(text, offset, name.end).map(|hole| hole.span.len()))
            .unwrap_or(1);
        match parts.last_mut() {
            Some(last) if separator.is_none() => last.end = offset,
            _ => parts.push(Span::at(offset)),
        }
    }
    parts
}

/// The spans of a name that spell pointees.
pub(super) fn mangled_pointees(text: &[u8], name: Span) -> Vec<Span> {
    let parts = parts(text, name);
    let mut found = Vec::new();
    // The first part is the name's stem, unless that stands before the regex that this is.
    let mut index = usize::from(!text[..name.start].ends_with(b".{{"));
    // LLVM does not read the ending of an intrinsic's name, so tests get away with `.p1Object`.
    let is_intrinsic = contains(&text[parts[0]], "llvm");
    let starts_pointee = |rest: &[u8]| {
        starts_type(rest) || (is_intrinsic && rest.first().is_some_and(u8::is_ascii_alphabetic))
    };
    while let Some(&part) = parts.get(index) {
        if let Some(start) =
            pointer_end(text, part).filter(|&start| starts_pointee(&text[start..part.end]))
        {
            // A struct's name may have dots. It ends in `s`, or `f` in a function type, before the next type.
            let is_freehand = !starts_type(&text[start..part.end]);
            let is_named = is_freehand || contains(&text[part], "s_");
            let is_last = |index: usize| {
                (is_freehand || matches!(text[parts[index]].last(), Some(b's' | b'f')))
                    && parts.get(index + 1).is_none_or(|&next| is_whole_type(text, next))
            };
            while is_named && index + 1 < parts.len() && !is_last(index) {
                index += 1;
            }
            // A wildcard at the end may go on past the name.
            let wildcard = (start..parts[index].end).find(|&offset| {
                Hole::at(text, offset, name.end)
                    .is_some_and(|hole| Hole::is_wildcard(&text[hole.span]))
            });
            found.push(Span::new(start, wildcard.unwrap_or(parts[index].end)));
        }
        index += 1;
    }
    found
}

/// The end of the `p0` or `v4p0` that starts a part.
fn pointer_end(text: &[u8], part: Span) -> Option<usize> {
    let after = |offset: usize, letters: &[u8]| {
        let start =
            text[offset..part.end].starts_with(letters).then_some(offset + letters.len())?;
        let digits = text[start..part.end].iter().take_while(|byte| byte.is_ascii_digit()).count();
        (digits > 0)
            .then_some(start + digits)
            .or_else(|| Some(Hole::at(text, start, part.end)?.span.end))
    };
    after(after(part.start, b"v").or_else(|| after(part.start, b"nxv")).unwrap_or(part.start), b"p")
}

/// Whether `mangled` starts as the mangling of a type does.
fn starts_type(mangled: &[u8]) -> bool {
    let words = ["s_", "sl_", "f_", "nxv", "bf16", "x86", "ppcf", "isVoid", "Metadata", "[["];
    matches!(mangled, [b'i'] | [b'i' | b'f' | b'v' | b'a' | b'p', b'0'..=b'9' | b'[' | b'{', ..])
        || words.iter().any(|word| mangled.starts_with(word.as_bytes()))
}

/// Whether a part of a name is the mangling of a type, and not the rest of a struct's name.
fn is_whole_type(text: &[u8], part: Span) -> bool {
    match &text[part] {
        [b'i' | b'f', digits @ ..] if !digits.starts_with(b"_") => {
            matches!(digits, [b'[' | b'{', ..]) || digits.iter().all(u8::is_ascii_digit)
        }
        mangled => match pointer_end(text, part) {
            Some(end) => end == part.end || starts_type(&text[end..part.end]),
            None => starts_type(mangled),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_pointees_go() {
        for (old, new) in [
            ("llvm.x.p0i8.p1p0f32.i64", "llvm.x.p0.p1.i64"),
            ("llvm.x.nxv2p0a3s_a.bus.i2cs.v4i32", "llvm.x.nxv2p0.v4i32"),
            ("llvm.x.p0f_isVoidp0s_a.bsf.p0s_s.1", "llvm.x.p0.p0"),
            ("llvm.x.p{{[0-9]}}i[[N]].p0i8{{.*}}", "llvm.x.p{{[0-9]}}.p0{{.*}}"),
            ("llvm.interp.p10.f16.p1Object", "llvm.interp.p10.f16.p1"),
            ("llvm.memset.p0struct.node.i32", "llvm.memset.p0.i32"),
            ("acme.p2align", "acme.p2align"),
        ] {
            let (text, name) = (old.as_bytes(), Span::new(0, old.len()));
            let mut edits = Edits::new();
            mangled_pointees(text, name).into_iter().for_each(|pointee| edits.delete(pointee));
            assert_eq!(String::from_utf8(edits.render(text, name)).unwrap(), new);
        }
    }
}
