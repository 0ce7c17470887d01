//! Tells IR from the messages, formats and other languages that resemble it.

use super::placeholders::is_placeholder;
use super::strings::percent_field;
use super::test_comments;
use crate::ir::Opcode;
use crate::pipeline::FileKind;
use crate::syntax::vocabulary::{
    CALL_MARKERS, LINKAGES, ORDERINGS, is_among, is_flag, is_predicate,
};
use crate::syntax::{
    Bracket, Kind, Mode, Span, Statements, Tokens, contains, is_type_keyword, line_end,
};
use crate::testfile::is_entity;
use bstr::ByteSlice;

/// Only this many statements at the start of a text are looked at.
const SAMPLE: usize = 64;

/// Bare words of IR that the rules of [`is_keyword`] do not cover.
const KEYWORDS: &str = "alias align alignstack alwaysinline and appending asm atomic builtin byval \
caller catch cleanup cold comdat constant convergent declare default define distinct false filter \
from gc global hot ifunc immarg inalloca inlinehint inreg inteldialect jumptable max min minsize \
mustprogress naked nand nest none null opaque optnone optsize partition personality poison prefix \
prologue readnone readonly returned safestack section sideeffect signext speculatable sret ssp \
sspreq sspstrong strictfp swifterror swiftself to true type umax umin undef unwind uwtable \
volatile willreturn within writable writeonly xchg zeroext zeroinitializer";

/// What one statement says about the language of its text.
#[derive(Clone, Copy, PartialEq, Eq)]
enum StatementKind {
    /// Only IR is written like this.
    Ir,
    /// It says nothing either way: a label, a closing brace, or a statement with a word that we do
    /// not know.
    Open,
    /// It cannot be IR.
    Foreign,
}

/// Whether the source of a string is worth decoding.
pub(super) fn may_be_ir(source: &[u8]) -> bool {
    source.iter().any(|byte| b"%@!*".contains(byte))
        || ["target ", "ret ", "store ", "CHECK", "attributes #"]
            .iter()
            .any(|it| contains(source, it))
}

/// The kind of file that `text` is by itself: IR, machine IR, or checks of IR.
pub(super) fn kind_of(text: &[u8]) -> Option<FileKind> {
    let first = text.trim_ascii_start();
    if first.starts_with(b"---") && (first.starts_with(b"--- |") || contains(text, "\nbody:")) {
        let has_ir = contains(text, "\nbody:") || contains(text, "define ");
        return has_ir.then_some(FileKind::Mir);
    }
    let first_line = &first[..first.iter().position(|&it| it == b'\n').unwrap_or(first.len())];
    let opens_with_check = !first.starts_with(b";") && test_comments::checks_ir(first_line);
    let is_all_comments = || {
        test_comments::run_lines(text).next().is_some()
            && Statements::new(text, Span::new(0, text.len())).list.is_empty()
    };
    if !opens_with_check && is_ir(text) || is_all_comments() {
        return Some(FileKind::Ir);
    }
    test_comments::checks_ir(text).then_some(FileKind::Source)
}

/// Whether `text` is a module or a run of instructions.
pub(super) fn is_ir(text: &[u8]) -> bool {
    let statements = Statements::new(text, Span::new(0, text.len()));
    let (mut sure, mut foreign) = (0, 0);
    for statement in statements.list.iter().take(SAMPLE) {
        match kind_of_statement(&Tokens::new(text, statement.span, Mode::Ir)) {
            StatementKind::Ir => sure += 1,
            // A message may go on to quote IR.
            StatementKind::Foreign if sure == 0 => return false,
            StatementKind::Foreign => foreign += 1,
            StatementKind::Open => {}
        }
    }
    // A whole function settles it, however its instructions are spread over lines.
    sure > foreign || sure > 0 && !statements.functions.is_empty()
}

/// Whether IR starts as a module does, and not with an instruction.
pub(super) fn is_module(text: &[u8]) -> bool {
    let statements = Statements::new(text, Span::new(0, text.len()));
    statements.list.first().is_none_or(|first| is_entity(text, first.span))
}

/// The names of the intrinsics that IR declares, with their `@`.
pub(super) fn declared_intrinsics(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let declarations = text.lines().filter(|line| line.trim_ascii_start().starts_with(b"declare "));
    declarations.filter_map(|line| Some(line[line.find("@llvm.")?..].split_once_str("(")?.0))
}

/// Whether `text`, which is less than an instruction, has only words of IR and a typed pointer, as
/// `* %p` and `call void @llvm.prefetch.p0i8(` have. A type alone counts only if the program `is_appending` it.
pub(super) fn has_typed_operand(text: &[u8], is_appending: bool) -> bool {
    if !contains(text, "*") && !contains(text, "@llvm.") {
        return false;
    }
    let tokens = Tokens::of(text);
    let all = 0..tokens.len();
    let is_ir_token = |index: usize| match tokens.kind(index) {
        Kind::Word => is_keyword(tokens.text(index)),
        kind => !matches!(kind, Kind::Other | Kind::Label),
    };
    let has_opcode =
        contains(text, ",") && all.clone().any(|index| Opcode::of(tokens.text(index)).is_some());
    let ends_pointer = |star: usize| {
        let before = tokens.text(star.wrapping_sub(1));
        let is_integer = matches!(before, [b'i', b'0'..=b'9', ..]) && is_type_keyword(before);
        let follows_type = tokens.is_joined(star) && tokens.type_start(star + 1).is_some();
        let precedes_local =
            tokens.kind(star + 1) == Kind::Local && !is_placeholder(tokens.text(star + 1));
        // In a format, `%5d` and `%lu` are no names.
        let names_value = is_value_name(tokens.text(star + 1))
            && percent_field(tokens.text(star + 1))
                .is_none_or(|it| it < tokens.text(star + 1).len());
        (star == 0 || follows_type)
            && (names_value || has_opcode || (is_appending && (is_integer || precedes_local)))
    };
    all.clone().all(is_ir_token)
        && all.into_iter().any(|index| match tokens.kind(index) {
            Kind::Star => ends_pointer(index),
            Kind::Global => is_typed_intrinsic(tokens.text(index)),
            _ => false,
        })
}

/// Whether a global is an intrinsic whose name spells a pointee, as in `.p0i8`.
fn is_typed_intrinsic(name: &[u8]) -> bool {
    let has_pointee = |part: &[u8]| matches!(part, [b'p', b'0'..=b'9', b'a'..=b'z', ..]);
    name.starts_with(b"@llvm.") && name.split_str(".").any(has_pointee)
}

/// Whether a token is the name of a value. A `%s` is more likely part of a format.
fn is_value_name(token: &[u8]) -> bool {
    match token {
        [b'%', letter] => !b"sdiuvxpcf".contains(letter),
        _ => matches!(token, [b'%' | b'@', _, ..]) && !is_placeholder(token),
    }
}

/// Whether a `*` of the first line ends a type whose start is not in `text`.
pub(super) fn starts_within_pointer(text: &[u8]) -> bool {
    let tokens = Tokens::new(text, Span::new(0, line_end(text, 0)), Mode::Ir);
    let is_unopened = |index: usize| {
        matches!(tokens.kind(index), Kind::Close(_)) && tokens.partner(index).is_none()
    };
    (0..tokens.len()).any(|index| {
        tokens.is_any(index, &["*", "addrspace"]) && (index == 0 || is_unopened(index - 1))
    })
}

/// The name of each instruction's result, which is empty if it has none or a number.
pub(super) fn instructions(text: &[u8]) -> Vec<&[u8]> {
    let statements = Statements::new(text, Span::new(0, text.len()));
    let name = |span: Span| {
        let tokens = Tokens::new(text, span, Mode::Ir);
        let start = start(&tokens);
        let is_record = tokens.text(start).starts_with(b"#dbg_");
        (is_record || opcode_at(&tokens, start).is_some()).then(|| match tokens.text(start) {
            [b'%', b'0'..=b'9', ..] => &[][..],
            name @ [b'%', ..] => name,
            _ => &[],
        })
    };
    statements.list.iter().filter_map(|statement| name(statement.span)).collect()
}

/// The first token after any labels, and after the interpolations that stand for whole lines.
fn start(tokens: &Tokens) -> usize {
    let is_skipped = |&index: &usize| match tokens.kind(index) {
        Kind::Label => true,
        Kind::Local => is_placeholder(tokens.text(index)) && tokens.kind(index + 1) != Kind::Equals,
        _ => false,
    };
    (0..tokens.len()).take_while(is_skipped).count()
}

/// The index of the opcode of the instruction that starts at `start`.
fn opcode_at(tokens: &Tokens, start: usize) -> Option<usize> {
    let has_result = tokens.kind(start) == Kind::Local && tokens.kind(start + 1) == Kind::Equals;
    let index = start + 2 * usize::from(has_result);
    let index = index + usize::from(tokens.is_any(index, &["tail", "musttail", "notail"]));
    Opcode::of(tokens.text(index)).map(|_| index)
}

/// Tells by its shape whether one statement is IR.
fn kind_of_statement(tokens: &Tokens) -> StatementKind {
    let (start, all) = (start(tokens), 0..tokens.len());
    // After a prompt such as `error:`, which reads as a label, the rest is quoted.
    let prompts = ["error:", "warning:", "note:", "expected:", "actual:", "got:", "found:"];
    let is_quoted = prompts.iter().any(|it| tokens.text(0).eq_ignore_ascii_case(it.as_bytes()));
    let is_summary = tokens.is(start, "^");
    let is_foreign = |index: usize| match tokens.kind(index) {
        Kind::Other => !is_summary && tokens.is_any(index, &["\\", ":", "'", "`", "?", "&", "/"]),
        Kind::Star => tokens.text(index.wrapping_sub(1)) == b".",
        _ => false,
    };
    if is_quoted && start < tokens.len() || all.clone().any(is_foreign) {
        return StatementKind::Foreign;
    }
    let has_word =
        |words: &[&str]| tokens.outermost(all.clone()).any(|it| tokens.is_any(it, words));
    let assigns = tokens.kind(start + 1) == Kind::Equals;
    let has_shape = match (tokens.kind(start), tokens.text(start)) {
        // The rest of the header follows on the next line.
        (Kind::Word, b"define" | b"declare")
            if all.clone().all(|it| is_keyword(tokens.text(it))) =>
        {
            return StatementKind::Open;
        }
        (Kind::Word, b"global" | b"constant") => has_operands(tokens, start),
        (Kind::Word, word) if is_type_keyword(word) && tokens.is(tokens.len() - 1, "{") => {
            all.clone().any(|it| tokens.kind(it) == Kind::Global && tokens.is(it + 1, "("))
        }
        (Kind::Word, b"define" | b"declare") => {
            let name = all.clone().find(|&index| tokens.kind(index) == Kind::Global);
            // A name such as `@{name}` may be a placeholder of the program's own.
            let has_parameters = |name: usize| {
                tokens.is(name + 1, "(")
                    || tokens.is(name, "@") && tokens.is(tokens.skip(name + 1), "(")
            };
            name.is_some_and(|name| has_parameters(name) && tokens.type_start(name).is_some())
        }
        (Kind::Word, b"target") => tokens.is_any(start + 1, &["triple", "datalayout"]),
        (Kind::Word, b"source_filename") => assigns,
        (Kind::Word, b"module") => tokens.is(start + 1, "asm"),
        (Kind::Word, b"attributes") => tokens.kind(start + 1) == Kind::Hash,
        (Kind::Global, _) => assigns && has_word(&["global", "constant", "alias", "ifunc"]),
        (Kind::Metadata | Kind::Comdat, _) => assigns,
        (Kind::Local, _) if tokens.is(start + 2, "type") => assigns,
        (Kind::Hash, name) => name.starts_with(b"#dbg_"),
        (
            Kind::Word,
            b"to" | b"catch" | b"cleanup" | b"filter" | b"uselistorder" | b"unreachable",
        )
        | (Kind::Space | Kind::Close(_) | Kind::Comma | Kind::Star | Kind::Ellipsis, _) => {
            return StatementKind::Open;
        }
        (Kind::Open(Bracket::Curly), _) if tokens.len() == 1 => return StatementKind::Open,
        _ if is_summary => return StatementKind::Open,
        // As in `ret $type %v`, where the program supplies all that would show it to be IR.
        (Kind::Word, word)
            if Opcode::of(word).is_some()
                && is_placeholder(tokens.text(start + 1))
                && !has_operands(tokens, start) =>
        {
            return StatementKind::Open;
        }
        _ => opcode_at(tokens, start).is_some_and(|opcode| has_operands(tokens, opcode)),
    };
    let opens_body = tokens.is(start, "define") && tokens.is(tokens.len().wrapping_sub(1), "{");
    let is_known = |index: usize| {
        tokens.kind(index) != Kind::Word
            || tokens.is(index + 1, "(")
            || is_keyword(tokens.text(index))
    };
    match has_shape {
        false => StatementKind::Foreign,
        true if opens_body || tokens.outermost(start + 1..tokens.len()).all(is_known) => {
            StatementKind::Ir
        }
        true => StatementKind::Open,
    }
}

/// Whether a type follows the opcode and its flags, with something that only IR has.
fn has_operands(tokens: &Tokens, opcode: usize) -> bool {
    let mut operands = tokens.outermost(opcode + 1..tokens.len());
    let is_flag = |index: usize| match tokens.kind(index) {
        Kind::Word => !is_type_keyword(tokens.text(index)) && !tokens.is(index, "target"),
        Kind::Open(Bracket::Round) => index > opcode + 1,
        Kind::Number => true,
        _ => false,
    };
    let Some(first) = operands.find(|&index| !is_flag(index)) else {
        return tokens.is_any(opcode, &["fence", "cleanuppad"]);
    };
    let any = |wanted: &dyn Fn(usize) -> bool| (opcode..tokens.len()).any(wanted);
    let has_type = any(&|index| is_type_keyword(tokens.text(index)));
    let has_name = any(&|index| is_value_name(tokens.text(index)))
        || any(&|index| is_placeholder(tokens.text(index))) && any(&|index| tokens.is(index, ","));
    let has_value = any(&|it| {
        matches!(tokens.kind(it), Kind::Local | Kind::Global | Kind::Number | Kind::String)
    }) || tokens
        .is_any(tokens.len() - 1, &["null", "undef", "poison", "void", "true", "false"])
        || tokens.is(tokens.len() - 1, "zeroinitializer");
    let has_result = opcode > 1 && tokens.kind(opcode - 1) == Kind::Equals;
    tokens.type_end(first).is_some()
        && (has_type && (has_value || has_result)
            || has_name && (has_result || any(&|index| tokens.kind(index) == Kind::Star)))
}

/// Whether IR has this bare word, or one that looks like it.
fn is_keyword(word: &[u8]) -> bool {
    is_type_keyword(word)
        || Opcode::of(word).is_some()
        || word.iter().any(|byte| byte.is_ascii_digit() || *byte == b'_')
        || word.ends_with(b"cc")
        || word.ends_with(b"memonly")
        || word.starts_with(b"no") && word.len() > 5 && word != b"nothing"
        || matches!(word, b"triple" | b"datalayout" | b"any")
        || is_flag(word)
        || is_predicate(word)
        || [CALL_MARKERS, ORDERINGS, LINKAGES].iter().any(|words| is_among(word, words))
        || KEYWORDS.split(' ').any(|known| known.as_bytes() == word)
}
