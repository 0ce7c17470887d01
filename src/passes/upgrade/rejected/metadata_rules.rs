//! Shapes of metadata that LLVM's verifier came to reject, and only a person can mend.

use super::debug_node::Node;
use crate::document::Document;
use crate::passes::upgrade::step::{self, RELEASE, REMOVED, keeps_its_error};
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::{Span, find_any, is_name_byte};
use crate::testfile::ModuleRegion;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) const PASS: Pass = Pass::new(
    "metadata-rules",
    "Reports metadata that a release's verifier came to reject.",
    run,
)
.details(
    "LLVM 15: a TBAA tag that accesses the root of its tree, and an alias scope without a domain. \
             LLVM 22: a subprogram that retains a variable of another.",
)
.example("define void @f(ptr %p) {\n  store i8 0, ptr %p, !noalias !0\n  ret void\n}\n!0 = !{!0}\n")
.options(&[PassOption { default: "15", ..RELEASE }])
.findings(&[REMOVED]);

struct Rule {
    /// The first release, of those supported, that enforces it.
    release: u32,
    /// What stands before the name of the nodes that it is about.
    marks: &'static [&'static str],
    /// Whether it matters who names such a node. If not, each is judged once.
    has_owner: bool,
    /// Takes such a node, and the offset of its mark.
    is_broken: fn(&Nodes, &Node, usize) -> Option<bool>,
    message: &'static str,
}

const RULES: &[Rule] = &[
    Rule {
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
    Rule {
        release: 15,
        marks: &["!alias.scope ", "!noalias "],
        has_owner: false,
        is_broken: |nodes, list, _| {
            Some(nodes.operands(list).any(|scope| scope.items.items.len() < 2))
        },
        message: "an alias scope needs a domain",
    },
    Rule {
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

/// A module's numbered nodes, each read when it is asked for.
struct Nodes<'a> {
    text: &'a [u8],
    module: &'a ModuleRegion,
    by_name: FxHashMap<&'a [u8], Span>,
}

fn run(document: &mut Document, options: &Options) {
    let (text, release) = (document.text(), step::release(options));
    for rule in RULES.iter().filter(|rule| rule.release == release) {
        let ends = |mark: &'static str| document.places(mark).map(|at| at + mark.len());
        let places: Vec<usize> = rule.marks.iter().copied().flat_map(ends).collect();
        if places.is_empty() || keeps_its_error(document) {
            continue;
        }
        for module in document.modules() {
            let (nodes, mut judged) = (Nodes::of(text, module), FxHashSet::default());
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

impl<'a> Nodes<'a> {
    fn of(text: &'a [u8], module: &'a ModuleRegion) -> Self {
        let spans = module.statements.list.iter().map(|statement| statement.span);
        let named = spans
            .filter(|&span| text[span].starts_with(b"!"))
            .filter_map(|span| Some((&text[span][..find_any(&text[span], b" \t=")?], span)));
        Self { text, module, by_name: named.collect() }
    }

    /// The reference that starts at `offset`, if that is in the module's code.
    fn name_at(&self, offset: usize) -> Option<&'a [u8]> {
        let rest =
            self.text[offset..self.module.statements.around(offset)?.end].strip_prefix(b"!")?;
        Some(
            &self.text[offset..][..1 + rest.iter().take_while(|&&byte| is_name_byte(byte)).count()],
        )
    }

    fn named(&self, name: &[u8]) -> Option<Node<'a>> {
        Node::read(self.text, *self.by_name.get(name)?)
    }

    /// The node that a tuple names at `position`.
    fn operand(&self, tuple: &Node, position: usize) -> Option<Node<'a>> {
        self.named(tuple.tokens.text(tuple.items.items.get(position)?.start))
    }

    fn operands(&self, tuple: &Node) -> impl Iterator<Item = Node<'a>> {
        (0..tuple.items.items.len()).filter_map(|position| self.operand(tuple, position))
    }

    fn subprogram_of(&self, node: Node<'a>) -> Option<Node<'a>> {
        /// Invalid scopes may go round in a circle.
        const DEEPEST_SCOPE: usize = 256;
        let outer = |node: &Node| self.named(node.tokens.text(node.field("scope:")?.start));
        let mut scopes = std::iter::successors(Some(node), outer).take(DEEPEST_SCOPE);
        scopes.find(|scope| scope.is("!DISubprogram"))
    }
}
