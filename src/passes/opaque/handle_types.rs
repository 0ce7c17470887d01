//! Pointers whose pointee is their whole meaning, such as OpenCL's images.

use crate::document::{Document, FindingKind};
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::{Edits, Kind};
use rustc_hash::FxHashSet;

pub(super) const PASS: Pass = Pass::new("handle-types", "Reports pointers whose pointee carries meaning, or gives them a new type.", run)
    .details("As `ptr`, an image, a sampler and a qubit look alike. The IR stays valid, but a tool that read the pointee no longer can.")
    .example(EXAMPLE)
    .options(&[
        PassOption::new(
            "names",
            r#"["opencl.*", "spirv.*", "dx.*", "Qubit", "Result"]"#,
            "The types that are handles, without `%`. A final `*` stands for any ending.",
        ),
        PassOption::new("map", "{}", "The type to write for a pointer to each of these names; `ptr` keeps the address space. Mapped handles are not reported."),
    ])
    .findings(&[HANDLE_LOST]);

const HANDLE_LOST: FindingKind = FindingKind::review(
    "handle-type-lost",
    "A pointer's type told tools what kind of handle it is. As `ptr` it no longer does.",
    "Give the type a replacement under `map` in `[options.handle-types]`, or `ptr` if your tools no longer need it.",
)
.example(EXAMPLE);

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
                Some((_, new)) => edits.replace(tokens.span_of(index..star + 1), new),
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

fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
}
