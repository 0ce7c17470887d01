//! Shapes of metadata that LLVM's verifier came to reject, and only a person can mend.

use super::debug_node::{MetadataNode, MetadataNodes};
use crate::document::Document;
use crate::passes::release::{self, RELEASE, REMOVED, keeps_its_error};
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::{Mode, Tokens};
use rustc_hash::FxHashSet;

pub(super) const PASS: Pass = Pass::new(
    "metadata-rules",
    "Reports metadata that a release's verifier came to reject.",
    run,
)
.details(
    "LLVM 15: a TBAA tag that accesses the root of its tree, and an alias scope without a domain. \
             LLVM 17: a global that is `!associated` with itself. LLVM 21: a `!prof` of an unknown kind. \
             LLVM 22: a subprogram that retains a variable of another.",
)
.example("define void @f(ptr %p) {\n  store i8 0, ptr %p, !noalias !0\n  ret void\n}\n!0 = !{!0}\n")
.options(&[PassOption { default: "15", ..RELEASE }])
.findings(&[REMOVED]);

struct MetadataRequirement {
    /// The first release, of those supported, that enforces it.
    release: u32,
    /// What stands before the name of the nodes that it is about.
    marks: &'static [&'static str],
    /// Whether it matters who names such a node. If not, each is judged once.
    has_owner: bool,
    /// Takes such a node, and the offset of its mark.
    is_broken: fn(&MetadataNodes, &MetadataNode, usize) -> Option<bool>,
    message: &'static str,
}

const REQUIREMENTS: &[MetadataRequirement] = &[
    MetadataRequirement {
        release: 15,
        marks: &["!tbaa "],
        has_owner: false,
        is_broken: |nodes, tag, _| {
            // A tag of the scalar form starts with a name, and has no access type.
            nodes.operand(tag, 0)?;
            let access = nodes.operand(tag, 1)?;
            let has_parent = access.items.items.iter().take(2).any(|item| {
                matches!(access.tokens.text(item.start), [b'!'] | [b'!', b'0'..=b'9', ..])
            });
            Some(!has_parent)
        },
        message: "the access type of a TBAA tag needs a parent",
    },
    MetadataRequirement {
        release: 15,
        marks: &["!alias.scope ", "!noalias "],
        has_owner: false,
        is_broken: |nodes, list, _| {
            Some(nodes.operands(list).any(|scope| scope.items.items.len() < 2))
        },
        message: "an alias scope needs a domain",
    },
    MetadataRequirement {
        release: 17,
        marks: &["!associated "],
        has_owner: true,
        is_broken: |nodes, node, mark| {
            let owner = Tokens::new(nodes.text, nodes.module.statements.around(mark)?, Mode::Ir);
            Some((0..node.tokens.len()).any(|at| node.tokens.text(at) == owner.text(0)))
        },
        message: "a global cannot be associated with itself",
    },
    MetadataRequirement {
        release: 21,
        marks: &["!prof "],
        has_owner: false,
        is_broken: |_, node, _| {
            const KINDS: &[&str] = &["!\"branch_weights\"", "!\"VP\"", "!\"unknown\""];
            let kind = node.items.items.first()?.start;
            Some(
                !node.tokens.is_any(kind, KINDS)
                    && !node.tokens.text(kind).ends_with(b"entry_count\""),
            )
        },
        message: "a `!prof` holds `branch_weights`, `VP` or an entry count",
    },
    MetadataRequirement {
        release: 22,
        marks: &["retainedNodes: "],
        has_owner: true,
        is_broken: |nodes, list, mark| {
            let owner = nodes.module.statements.around(mark)?.start;
            let mut subprograms = nodes.operands(list).filter_map(|node| nodes.subprogram_of(node));
            Some(subprograms.any(|subprogram| subprogram.tokens.span(0).start != owner))
        },
        message: "a subprogram retains only what is in its own scope",
    },
];

fn run(document: &mut Document, options: &Options) {
    if !document.wants_findings() {
        return;
    }
    let (text, release) = (document.text(), release::of(options));
    for rule in REQUIREMENTS.iter().filter(|rule| rule.release == release) {
        let ends = |mark: &'static str| document.places(mark).map(|at| at + mark.len());
        let places: Vec<usize> = rule.marks.iter().copied().flat_map(ends).collect();
        if places.is_empty() || keeps_its_error(document) {
            continue;
        }
        for module in document.modules() {
            let (nodes, mut judged) = (MetadataNodes::of(text, module), FxHashSet::default());
            let is_broken = |&&place: &&usize| {
                let name =
                    nodes.name_at(place).filter(|&name| rule.has_owner || judged.insert(name));
                let node = name.and_then(|name| nodes.named(name));
                node.and_then(|node| (rule.is_broken)(&nodes, &node, place)) == Some(true)
            };
            if let Some(&place) = places.iter().find(is_broken) {
                document.report(&REMOVED, place, format!("in LLVM {release}, {}", rule.message));
            }
        }
    }
}
