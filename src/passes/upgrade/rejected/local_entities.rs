//! Since LLVM 23, a subprogram retains its own static variables, enumerations and imports.
//! In a list of the compile unit they make LLVM drop all debug info.

use super::debug_node::{MetadataNode, MetadataNodes};
use super::subprogram_types::{RENUMBERED, report_numbers};
use crate::document::Document;
use crate::passes::release::ReleaseChange;
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Span, contains};
use crate::text;
use std::collections::{BTreeMap, BTreeSet};

pub(super) const PASS: Pass = Pass::new(
    "local-entities",
    "Moves a function's static variables, enumerations and imports from its compile unit to its `retainedNodes:`.",
    run,
)
.example(
    "!0 = distinct !DICompileUnit(language: DW_LANG_C, globals: !1)\n!1 = !{!2}\n\
     !2 = !DIGlobalVariableExpression(var: !3, expr: !DIExpression())\n\
     !3 = distinct !DIGlobalVariable(name: \"count\", scope: !4)\n!4 = distinct !DISubprogram(name: \"f\", unit: !0)\n",
)
.findings(&[RENUMBERED]);

const LISTS: &[&str] = &["globals:", "enums:", "imports:"];

fn run(document: &mut Document, _: &Options) {
    if !document.holds("!DISubprogram") {
        return;
    }
    let (text, revision, mut edits) = (document.text(), document.revision(), Edits::new());
    for module in document.modules() {
        let nodes = MetadataNodes::of(text, module);
        let spans = module.statements.list.iter().map(|statement| statement.span);
        let units = spans
            .filter(|&it| text[it].starts_with(b"!") && contains(&text[it], "!DICompileUnit("));
        // By the name of each subprogram, those of what it gains.
        let (mut gains, mut seen) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
        for unit in units.filter_map(|span| MetadataNode::read(text, span)) {
            for list in LISTS.iter().filter_map(|field| nodes.list(&unit, field)) {
                let owners: Vec<_> =
                    (0..list.items.items.len()).map(|it| owner(&nodes, &list, it)).collect();
                if seen.insert(list.tokens.span(list.items.open)) {
                    list.items.remove(
                        &list.tokens,
                        |position| owners[position].is_some(),
                        &mut edits,
                    );
                    for (item, owner) in list.items.items.iter().zip(owners) {
                        if let Some(owner) = owner {
                            gains.entry(owner).or_default().push(list.tokens.text(item.start));
                        }
                    }
                }
            }
        }
        for (subprogram, gained) in gains {
            nodes
                .named(subprogram)
                .and_then(|subprogram| retain(&nodes, &subprogram, gained, &mut edits));
        }
    }
    ReleaseChange::rejected(23).commit(document, edits);
    if document.revision() > revision {
        report_numbers(document, "since LLVM 23, a subprogram retains what is local to it");
    }
}

/// The name of the subprogram in whose scope an item of a list is.
fn owner<'a>(nodes: &MetadataNodes<'a>, list: &MetadataNode, position: usize) -> Option<&'a [u8]> {
    let item = nodes.operand(list, position)?;
    let entity = match item.field("var:") {
        Some(variable) => nodes.named(item.tokens.text(variable.start))?,
        None => item,
    };
    Some(nodes.subprogram_of(entity)?.name())
}

/// Its old list may be shared, so it gets one of its own.
fn retain(
    nodes: &MetadataNodes,
    subprogram: &MetadataNode,
    gained: Vec<&[u8]>,
    edits: &mut Edits,
) -> Option<()> {
    let old = nodes.list(subprogram, "retainedNodes:");
    let old = old
        .iter()
        .flat_map(|list| list.items.items.iter().map(|it| list.tokens.text_of(it.clone())));
    let mut all: Vec<_> = old.collect();
    let new: Vec<_> = gained.into_iter().filter(|it| !all.contains(it)).collect();
    all.extend(new);
    let list = text!["!{", all.join(&b", "[..]), "}"];
    match subprogram.field("retainedNodes:") {
        Some(value) => edits.replace(subprogram.tokens.span_of(value), list),
        None => {
            let end = subprogram.tokens.span(subprogram.items.close? - 1).end;
            edits.replace(Span::at(end), text![", retainedNodes: ", list]);
        }
    }
    Some(())
}
