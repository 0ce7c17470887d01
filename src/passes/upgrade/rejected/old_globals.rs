//! Top-level syntax that LLVM dropped between 3.6 and 15.

use crate::document::{Document, Origin};
use crate::passes::attributes::attribute_end;
use crate::passes::operands::{OperandList, remove_token};
use crate::passes::release::ReleaseChange;
use crate::passes::{Options, Pass};
use crate::syntax::{
    Edits, Kind, Mode, Span, Statement, Tokens, contains, line_around, line_ending, number,
};

pub(super) const PASS: Pass =
    Pass::new("old-globals", "Mends the top-level syntax that LLVM dropped between 3.6 and 15.", run)
        .details(
            "A global without a name gets its number, `comdat $c` its parentheses, and each entry of \
             `llvm.global_ctors` and `llvm.global_dtors` a third field. `target` lines move to the top. \
             `deplibs` goes, and so do the visibility and DLL storage of a local symbol and the `align` of a parameter \
             that is no pointer.",
        )
        .example("@llvm.global_ctors = appending global [1 x { i32, ptr }] [{ i32, ptr } { i32 1, ptr null }]\nglobal i32 0\n");

const STARTS_OF_GLOBAL: &[&str] = &[
    "global",
    "constant",
    "private",
    "internal",
    "external",
    "weak",
    "linkonce",
    "common",
    "appending",
    "thread_local",
    "unnamed_addr",
    "hidden",
    "addrspace",
];

fn run(document: &mut Document, _: &Options) {
    let triggers =
        ["@llvm.global_", " dllexport", " dllimport", " hidden ", " protected ", " alias "];
    ReleaseChange::PORTABLE.rewrite(document, &triggers, |_, piece, tokens, edits| {
        let is_in_module = matches!(piece.origin, Origin::Module(_));
        let is_local =
            (0..tokens.len().min(4)).any(|index| tokens.is_any(index, &["internal", "private"]));
        for index in 0..tokens.len() {
            match tokens.text(index) {
                b"dllexport" | b"dllimport" | b"hidden" | b"protected" if is_local => {
                    remove_token(tokens, index, edits)
                }
                b"@llvm.global_ctors" | b"@llvm.global_dtors" if index == 0 && !is_in_module => {
                    add_third_fields(tokens, edits);
                }
                b"alias" if piece.is_check() => drop(drop_aliasee_type(tokens, index, edits)),
                _ => {}
            }
        }
    });

    let mut edits = Edits::new();
    for module in document.modules() {
        mend_statements(document.text(), &module.statements.list, &mut edits);
    }
    ReleaseChange::PORTABLE.commit(document, edits);
}

/// LLVM prints no type before an expression there.
fn drop_aliasee_type(tokens: &Tokens, alias: usize, edits: &mut Edits) -> Option<()> {
    let pointer = Some(tokens.type_end(alias + 1)? + 1).filter(|&at| tokens.is(at, "ptr"))?;
    let value = tokens.type_end(pointer)?;
    tokens.expression_operands(value)?;
    edits.delete(Span::new(tokens.span(pointer).start, tokens.span(value).start));
    Some(())
}

fn add_third_fields(tokens: &Tokens, edits: &mut Edits) -> Option<()> {
    const ENTRY: &str = "{ i32, ptr, ptr }";
    let array = tokens.find_all("[").next()?;
    let element = array + 3..tokens.partner(array)?;
    let has_two =
        |open: usize| tokens.is(open, "{") && OperandList::new(tokens, open).items.len() == 2;
    let entries = tokens.split(tokens.inside(element.end + 1).unwrap_or_default());
    let values: Vec<usize> =
        entries.iter().map(|entry| tokens.type_end(entry.start)).collect::<Option<_>>()?;
    if !has_two(element.start) && !values.iter().any(|&value| has_two(value)) {
        return None;
    }
    edits.replace(tokens.span_of(element), ENTRY);
    for (entry, value) in entries.iter().zip(values) {
        edits.replace(tokens.span_of(entry.start..value), ENTRY);
        if has_two(value) {
            edits.insert(tokens.span(tokens.partner(value)? - 1).end, ", ptr null");
        }
    }
    Some(())
}

fn mend_statements(text: &[u8], statements: &[Statement], edits: &mut Edits) {
    // The first statement that must follow the `target` lines.
    let mut first_entity: Option<Span> = None;
    let mut late_targets = Vec::new();
    let (mut next_number, mut is_misaligned) = (0, false);
    let mut previous: &[u8] = b"";
    for (index, statement) in statements.iter().enumerate().filter(|(_, it)| !it.in_body) {
        let (span, written) = (statement.span, &text[statement.span]);
        if written.starts_with(b"@llvm.global_ctors") || written.starts_with(b"@llvm.global_dtors")
        {
            // Its type and its value may stand on lines of their own.
            let rest =
                statements[index + 1..].iter().take_while(|it| text[it.span].starts_with(b"["));
            let whole = Span::new(span.start, rest.last().map_or(span.end, |it| it.span.end));
            add_third_fields(&Tokens::new(text, whole, Mode::Ir), edits);
        }
        let word = written
            .split(|byte| !byte.is_ascii_alphabetic() && *byte != b'_')
            .next()
            .unwrap_or_default();
        let lexed = || Tokens::new(text, span, Mode::Ir);
        match word {
            b"target" if lexed().is_any(1, &["triple", "datalayout"]) => {
                late_targets.extend(first_entity.map(|_| span))
            }
            b"source_filename" => {}
            // The rest of a statement that spans lines.
            b"" if written.starts_with(b"\"") || written.starts_with(b"=") => {
                let open = late_targets
                    .last_mut()
                    .filter(|last| text[**last].ends_with(previous) && !previous.ends_with(b"\""));
                open.into_iter().for_each(|last| last.end = span.end);
            }
            b"deplibs" => edits.delete_statement(text, span),
            _ => drop(first_entity.get_or_insert(span)),
        }
        if matches!(word, b"define" | b"declare") && contains(written, " align ") {
            is_misaligned |= drop_alignments(&lexed(), edits);
        } else if STARTS_OF_GLOBAL.iter().any(|start| start.as_bytes() == word)
            && is_unnamed(&lexed(), previous)
        {
            edits.insert(span.start, format!("@{next_number} = "));
            next_number += 1;
        } else if let [b'@', digits @ ..] = written {
            let digits = digits.split(|byte| !byte.is_ascii_digit()).next().unwrap_or_default();
            next_number = number(digits).map_or(next_number, |own| own + 1);
        }
        previous = written;
    }
    for call in statements
        .iter()
        .filter(|it| is_misaligned && it.in_body && contains(&text[it.span], " align "))
    {
        drop_alignments(&Tokens::new(text, call.span, Mode::Ir), edits);
    }
    if let Some(first) = first_entity.filter(|_| !late_targets.is_empty()) {
        let indent = &text[line_around(text, first.start).start..first.start];
        let separator = [
            line_ending(text, first.start),
            if indent.trim_ascii().is_empty() { indent } else { b"" },
        ]
        .concat();
        let moved: Vec<u8> =
            late_targets.iter().flat_map(|&span| [&text[span], &separator].concat()).collect();
        edits.insert(first.start, moved);
        late_targets.iter().for_each(|&span| edits.delete_statement(text, span));
    }
}

/// Whether a statement defines a variable, and does not go on from the line before it.
fn is_unnamed(tokens: &Tokens, previous: &[u8]) -> bool {
    let defines = |tokens: &Tokens| {
        (0..tokens.len().min(12))
            .any(|at| tokens.is_any(at, &["global", "constant", "alias", "ifunc"]))
    };
    defines(tokens) && (!previous.starts_with(b"@") || defines(&Tokens::of(previous)))
}

/// Returns whether a parameter or an argument that is no pointer had an `align`.
fn drop_alignments(tokens: &Tokens, edits: &mut Edits) -> bool {
    let callee = tokens
        .outermost(0..tokens.len())
        .find(|&at| tokens.kind(at) == Kind::Global && tokens.is(at + 1, "("));
    let mut found = false;
    for item in callee.map_or(Vec::new(), |callee| OperandList::new(tokens, callee + 1).items) {
        let Some(end) = tokens.type_end(item.start) else { continue };
        let is_pointer = (item.start..end)
            .any(|at| tokens.is_any(at, &["ptr", "*"]) || tokens.kind(at) == Kind::Local);
        let mut attributes = std::iter::successors(Some(end), |&at| attribute_end(tokens, at));
        if let Some(align) = attributes
            .find(|&at| tokens.is(at, "align") && tokens.kind(at + 1) == Kind::Number)
            .filter(|_| !is_pointer)
        {
            edits.delete(Span::new(tokens.span(align - 1).end, tokens.span(align + 1).end));
            found = true;
        }
    }
    found
}
