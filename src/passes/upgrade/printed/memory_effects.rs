//! LLVM 16 joined six function attributes into `memory(...)`. Three of them live on for parameters.

use crate::document::{Document, Origin, Piece};
use crate::passes::attributes::{attribute_end, printed_position};
use crate::passes::operands::remove_token;
use crate::passes::release::{self, ReleaseChange};
use crate::passes::{Options, Pass};
use crate::syntax::{Bracket, Edits, Kind, Tokens};
use crate::testfile::{Reading, Suffix};

pub(super) const PASS: Pass = Pass::new(
    "memory-effects",
    "Writes one `memory(...)` for a function's `readnone`, `readonly`, `argmemonly` and the like.",
    run,
)
.details(
    "A parameter keeps its `readnone`, `readonly` or `writeonly`. Where a pattern shows only the \
     keyword, the check before it says whether it is a function's.",
)
.example("declare i32 @f(ptr readonly) argmemonly nounwind readonly\n");

const CHANGE: ReleaseChange = ReleaseChange::printed(16);
const ACCESSES: &[&str] = &["readnone", "readonly", "writeonly"];
const LOCATIONS: &[&str] = &["argmemonly", "inaccessiblememonly", "inaccessiblemem_or_argmemonly"];

/// Whose attributes a list holds.
#[derive(Clone, Copy, PartialEq)]
enum AttributeListOwner {
    Function,
    Parameter,
    /// The pattern starts inside the list.
    Unseen,
}

fn run(document: &mut Document, _: &Options) {
    let (mut doubtful, mut last_asked) = (Vec::new(), (0, false));
    let triggers = ["readnone", "readonly", "writeonly", "memonly"];
    let mut is_checked = false;
    CHANGE.rewrite(document, &triggers, |document, piece, tokens, edits| {
        is_checked |= piece.is_check();
        let is_old = |&at: &usize| tokens.is_any(at, ACCESSES) || tokens.is_any(at, LOCATIONS);
        let mut next = 0;
        while let Some(first) = (next..tokens.len()).find(is_old) {
            next = list_end(tokens, first).max(first + 1);
            let old: Vec<usize> = tokens.outermost(first..next).filter(is_old).collect();
            let has_location = old.iter().any(|&index| tokens.is_any(index, LOCATIONS));
            let is_functions = match owner(tokens, first) {
                AttributeListOwner::Function => true,
                AttributeListOwner::Parameter => false,
                AttributeListOwner::Unseen if piece.reading != Reading::Ir => false,
                AttributeListOwner::Unseen
                    if has_location || follows_function_list(document, piece, &mut last_asked) =>
                {
                    true
                }
                AttributeListOwner::Unseen => {
                    let has_value = tokens.kind(next) == Kind::Local;
                    if document.is_negative(piece) && !has_value {
                        doubtful.push(piece.span.start);
                    }
                    false
                }
            };
            if !is_functions || (first..next).any(|index| tokens.is(index, "memory")) {
                continue;
            }
            if document.is_negative(piece) && !tokens.is(first, "readnone") {
                let message =
                    "this forbids only one of several `memory(...)` that had the attribute";
                CHANGE.weakens(document, tokens.span(first).start, message);
            }
            join(tokens, &old, edits);
        }
        // In a file that needed no edit so far, the check is taken to be about a parameter.
        if document.revision() > 0 || release::predates(document, 16) {
            for offset in doubtful.drain(..) {
                CHANGE.weakens(document, offset, "this forbids the attribute on parameters only");
            }
        }
    });
    if !is_checked && !document.has_pieced_checks() {
        return;
    }
    CHANGE.retire(document, "memonly", "memory", |_, after| {
        !after.starts_with(b"_") && !after.starts_with(b"(")
    });
    for access in ACCESSES {
        CHANGE.retire(document, access, "memory", |before, _| {
            before.starts_with(b"attributes ") || before.starts_with(b"; Function Attrs:")
        });
    }
}

fn join(tokens: &Tokens, old: &[usize], edits: &mut Edits) {
    let has = |word: &str| old.iter().any(|&index| tokens.is(index, word));
    let reads = !has("readnone") && !has("writeonly");
    let writes = !has("readnone") && !has("readonly");
    let access = match (reads, writes) {
        (true, true) => "readwrite",
        (true, false) => "read",
        (false, true) => "write",
        (false, false) => "none",
    };
    let effects = match (has("argmemonly"), has("inaccessiblememonly")) {
        _ if access == "none" => access.to_owned(),
        (true, true) => "none".to_owned(),
        (true, false) => format!("argmem: {access}"),
        (false, true) => format!("inaccessiblemem: {access}"),
        _ if has("inaccessiblemem_or_argmemonly") => {
            format!("argmem: {access}, inaccessiblemem: {access}")
        }
        _ => access.to_owned(),
    };
    let Some((&last, earlier)) = old.split_last() else { return };
    earlier.iter().for_each(|&index| remove_token(tokens, index, edits));
    match printed_position(tokens, last + 1, "memory") {
        end if end == last + 1 => edits.replace(tokens.span(last), format!("memory({effects})")),
        end => {
            remove_token(tokens, last, edits);
            edits.insert(tokens.span(end - 1).end, format!(" memory({effects})"));
        }
    }
}

/// The index after the list of attributes that goes on at `index`.
fn list_end(tokens: &Tokens, mut index: usize) -> usize {
    loop {
        index = match tokens.kind(index) {
            Kind::String | Kind::Equals | Kind::Hash | Kind::Hole | Kind::Number => index + 1,
            _ => match attribute_end(tokens, index) {
                Some(end) => end,
                None => return index,
            },
        };
    }
}

/// Tells by what stands before the list that holds `index`.
fn owner(tokens: &Tokens, mut index: usize) -> AttributeListOwner {
    while let Some(before) = index.checked_sub(1) {
        index = match tokens.kind(before) {
            Kind::Open(Bracket::Curly) => return AttributeListOwner::Function,
            Kind::Label if tokens.is(before, "Attrs:") => return AttributeListOwner::Function,
            Kind::Close(Bracket::Round) => {
                match tokens.partner(before).and_then(|open| open.checked_sub(1)) {
                    Some(word) if tokens.kind(word) == Kind::Word => word,
                    _ => return AttributeListOwner::Function,
                }
            }
            Kind::Word if attribute_end(tokens, before).is_some() => before,
            Kind::String | Kind::Equals | Kind::Hash | Kind::Hole | Kind::Number => before,
            Kind::Global => return AttributeListOwner::Unseen,
            _ => return AttributeListOwner::Parameter,
        };
    }
    // A wildcard may hide the brace of a group.
    if tokens.is(0, "attributes") {
        AttributeListOwner::Function
    } else {
        AttributeListOwner::Unseen
    }
}

/// Whether a `-NOT` or a `-SAME` goes on from a check that stops inside a function's attributes.
/// `last` has the index and the answer of the check that was asked about before.
fn follows_function_list(document: &Document, piece: &Piece, last: &mut (usize, bool)) -> bool {
    let Origin::Check(index) = piece.origin else { return false };
    let (test, directives) = (document.test(), &document.checks().directives);
    let goes_on = |at: usize| matches!(directives[at].suffix, Suffix::Same | Suffix::Not);
    let is_list = |start| {
        let tokens = test.tokens(start);
        start != index && (tokens.is(0, "attributes") || tokens.find_all("Attrs:").next().is_some())
    };
    *last = (index, (last.0..=index).rfind(|&at| !goes_on(at)).map_or(last.1, is_list));
    last.1
}
