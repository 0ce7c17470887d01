//! Reports or retypes the pointers whose pointee tells tools what they are, such as OpenCL's
//! `%opencl.image2d_t*`. As `ptr`, all such handles look alike.

use crate::document::{Document, FindingKind};
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::{Edits, Kind, Span, Tokens};
use rustc_hash::FxHashSet;
use std::ops::Range;

pub(super) const PASS: Pass = Pass::new("handle-types", "Reports pointers whose pointee carries meaning, or gives them a new type.", run)
    .details("As `ptr`, an image, a sampler and a qubit look alike. The IR stays valid, but a tool that read the pointee no longer can. \
A handle that is mapped to a type which is no pointer loses the attributes of a pointer, and its `null` becomes `zeroinitializer` if that type has one.")
    .example(EXAMPLE)
    .options(&[
        PassOption::new(
            "names",
            r#"["opencl.*", "spirv.*", "dx.*", "Qubit", "Result"]"#,
            "The types that are handles, without `%`. A final `*` stands for any ending.",
        ),
        PassOption::new("map", "{}", "The type to write for a pointer to each of these names; `ptr` keeps the address space. Mapped handles are not reported."),
    ])
    .findings(&[HANDLE_LOST, USED_AS_POINTER]);

const HANDLE_LOST: FindingKind = FindingKind::review(
    "handle-type-lost",
    "A pointer's type told tools what kind of handle it is. As `ptr` it no longer does.",
    "Give the type a replacement under `map` in `[options.handle-types]`, or `ptr` if your tools no longer need it.",
)
.example(EXAMPLE);

const USED_AS_POINTER: FindingKind = FindingKind::review(
    "handle-used-as-pointer",
    "A handle is mapped to a type that is no pointer, but the module uses it as one, so it is no longer valid.",
    "Rewrite the line for the new type, or map the handle to `ptr`.",
)
.example("$ --set handle-types.map={Qubit='i64'}\n%Qubit = type opaque\n@q = global %Qubit* inttoptr (i64 1 to %Qubit*)\n");

const POINTER_OPCODES: &[&str] = &["bitcast", "addrspacecast", "ptrtoint", "inttoptr", "icmp"];
/// What only a pointer can have, and a program can do without.
const POINTER_HINTS: &[&str] = &[
    "align",
    "captures",
    "dereferenceable",
    "dereferenceable_or_null",
    "noalias",
    "nocapture",
    "nofree",
    "nonnull",
    "readnone",
    "readonly",
    "writeonly",
];

const EXAMPLE: &str =
    "%opencl.sampler_t = type opaque\ndeclare void @f(%opencl.sampler_t addrspace(2)*)\n";

fn run(document: &mut Document, options: &Options) {
    let patterns = options.list("names").chain(options.table("map").map(|(name, _)| name));
    let triggers: Vec<_> = patterns.map(|pattern| pattern.trim_end_matches('*')).collect();
    let mut edits = Edits::new();
    let mut reported = FxHashSet::default();
    for piece in document.pieces(&triggers) {
        let tokens = document.tokens(&piece);
        for index in (0..tokens.len()).filter(|&index| tokens.kind(index) == Kind::Local) {
            let star =
                if tokens.is(index + 1, "addrspace") { tokens.skip(index + 2) } else { index + 1 };
            if tokens.kind(star) != Kind::Star {
                continue;
            }
            let written = String::from_utf8_lossy(tokens.text(index));
            let name = written.trim_start_matches('%').trim_matches('"');
            let mapped = options
                .table("map")
                .filter(|(pattern, _)| matches(pattern, name))
                .max_by_key(|(pattern, _)| pattern.len());
            match mapped {
                Some((_, "ptr")) => {}
                Some((_, new)) => {
                    let handle = index..star + 1;
                    edits.replace(tokens.span_of(handle.clone()), new);
                    let is_value = tokens.type_end(index) == Some(handle.end);
                    let is_pointer = new.starts_with("ptr") || new.ends_with('*');
                    if is_value
                        && !is_pointer
                        && !adapt(&tokens, handle, new, &mut edits)
                        && !piece.is_check()
                    {
                        let message =
                            format!("`{new}` cannot be used here as a pointer to `{written}` was");
                        document.report(&USED_AS_POINTER, tokens.span(index).start, message);
                    }
                }
                None if options.list("names").any(|pattern| matches(pattern, name))
                    && reported.insert(name.to_owned()) =>
                {
                    document.report(
                        &HANDLE_LOST,
                        tokens.span(index).start,
                        format!("a pointer to `{written}` becomes a plain `ptr`"),
                    );
                }
                None => {}
            }
        }
    }
    document.apply(edits);
}

/// Fits what stands around a handle's type to `new`, which is no pointer. Returns whether that is valid then.
fn adapt(tokens: &Tokens, handle: Range<usize>, new: &str, edits: &mut Edits) -> bool {
    let mut value = handle.end;
    while tokens.is_any(value, POINTER_HINTS)
        || tokens.is_any(value, &["noundef", "inreg", "returned"])
    {
        let has_argument = tokens.is(value + 1, "(") || tokens.is(value, "align");
        let end = if has_argument { tokens.skip(value + 1) } else { value + 1 };
        if tokens.is_any(value, POINTER_HINTS) {
            edits.delete(Span::new(tokens.span(value - 1).end, tokens.span(end - 1).end));
        }
        value = end;
    }
    let before =
        |back: usize| handle.start.checked_sub(back).map_or(&b""[..], |at| tokens.text(at));
    let is_among = |word: &[u8], words: &[&str]| words.iter().any(|it| it.as_bytes() == word);
    let entries =
        tokens.find_all("null").filter(|&at| before(1) == b"phi" && tokens.is(at - 1, "["));
    let nulls: Vec<_> = entries.chain(tokens.is(value, "null").then_some(value)).collect();
    // Of the target types, only those of SPIR-V other than its images have a zero.
    let has_zero =
        !new.starts_with("target") || new.contains("\"spirv.") && !new.contains("Image\"");
    nulls
        .iter()
        .filter(|_| has_zero)
        .for_each(|&null| edits.replace(tokens.span(null), "zeroinitializer"));
    let is_cast =
        before(1) == b"to" || [before(1), before(2)].iter().any(|it| is_among(it, POINTER_OPCODES));
    // The operand of a `load` or GEP that points to a handle's own type.
    let is_address = before(1) == b"," && before(2) == tokens.text(handle.start);
    let has_pointer_attribute =
        is_among(before(1), POINTER_HINTS) || tokens.is_any(value, &["byval", "sret", "byref"]);
    let is_symbol = tokens.kind(value) == Kind::Global && !tokens.is(value + 1, "(");
    (has_zero || nulls.is_empty()) && !(is_cast || is_address || has_pointer_attribute || is_symbol)
}

fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
}
