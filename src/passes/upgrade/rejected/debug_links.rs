//! Between LLVM 3.7 and 4, most links between debug-info nodes and the module were turned round.

use super::debug_node::MetadataNode;
use crate::document::{Document, FindingKind};
use crate::ir::list;
use crate::passes::release::{ReleaseChange, keeps_its_error};
use crate::passes::{Options, Pass};
use crate::syntax::{
    Bracket, Edits, Kind, Mode, Span, Tokens, contains, indentation, line_around, line_ending,
    number,
};
use crate::testfile::ModuleRegion;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) const PASS: Pass = Pass::new(
    "debug-links",
    "Links old debug-info nodes to their unit, function, variable and types as LLVM now does.",
    run,
)
.details(
    "Units and defining subprograms become `distinct`. A subprogram's `function:` becomes the \
     function's `!dbg`, and a unit's `subprograms:` becomes each one's `unit:`. A global's `variable:` \
     becomes a `!DIGlobalVariableExpression`, and a type named by a string becomes a reference.",
)
.example(
    "define void @f() {\n  ret void\n}\n!0 = !DICompileUnit(language: DW_LANG_C, file: !1, subprograms: !{!2})\n\
     !1 = !DIFile(filename: \"f.c\", directory: \"\")\n!2 = !DISubprogram(name: \"f\", function: ptr @f)\n",
)
.findings(&[UNTYPED, WITHOUT_UNIT]);

const WITHOUT_UNIT: FindingKind = FindingKind::review(
    "debug-info-without-unit",
    "A subprogram is a definition, and the module has no `!DICompileUnit` for it, so LLVM drops all the debug info.",
    "Add a unit, list it in `!llvm.dbg.cu`, and name it in the subprogram's `unit:`.",
)
.example("!0 = !DISubprogram(name: \"f\")\n");

const UNTYPED: FindingKind = FindingKind::review(
    "debug-info-too-old",
    "The debug info is in the form of LLVM 3.6 or before, which every later release drops with a warning.",
    "Generate the module again from its source, or delete the debug info if the test does not need it.",
)
.example("!llvm.dbg.cu = !{!0}\n!0 = !{!\"0x11\\0012\"}\n");

struct DebugInfoGraph<'a> {
    text: &'a [u8],
    module: &'a ModuleRegion,
    nodes: Vec<MetadataNode<'a>>,
    by_name: FxHashMap<&'a [u8], usize>,
    /// The node that each function or variable gets as its `!dbg`.
    attachments: Vec<(&'a [u8], Vec<u8>)>,
}

fn run(document: &mut Document, _: &Options) {
    let text = document.text();
    if !(["!DICompileUnit", "!DISubprogram", "!DIGlobalVariable", "!llvm.dbg.cu"]
        .iter()
        .any(|node| document.holds(node)))
        || keeps_its_error(document)
    {
        return;
    }
    let mut edits = Edits::new();
    for module in document.modules() {
        let statements = || {
            module.statements.list.iter().map(|it| it.span).filter(|it| text[*it].starts_with(b"!"))
        };
        if let Some(list) = statements().find(|&span| text[span].starts_with(b"!llvm.dbg.cu"))
            && !statements().any(|span| contains(&text[span], "DICompileUnit"))
            && text[list].iter().any(u8::is_ascii_digit)
        {
            document.report(
                &UNTYPED,
                list.start,
                "LLVM 3.7 replaced these tuples by `!DICompileUnit` and the like",
            );
        }
        if !statements().any(|span| is_old(&text[span])) {
            continue;
        }
        let nodes: Vec<_> =
            statements().filter_map(|span| MetadataNode::read(text, span)).collect();
        let by_name = nodes.iter().enumerate().map(|(index, node)| (node.name(), index)).collect();
        let mut graph = DebugInfoGraph { text, module, nodes, by_name, attachments: Vec::new() };
        if graph.all("!DICompileUnit").next().is_none()
            && let Some(orphan) = graph.all("!DISubprogram").find(|node| node.is_definition())
        {
            let message = "since LLVM 3.9, a subprogram's definition belongs to a unit";
            document.report(&WITHOUT_UNIT, orphan.tokens.span(0).start, message);
        }
        graph.mend_lists(&mut edits);
        graph.mend_expressions(&mut edits);
        graph.link_subprograms(&mut edits);
        graph.link_variables(&mut edits);
        graph.link_types(&mut edits);
        graph.attach(&mut edits);
    }
    ReleaseChange::PORTABLE.commit(document, edits);
}

/// Whether a node shows that the module's debug info is older than LLVM 4.
fn is_old(node: &[u8]) -> bool {
    let body = node.splitn(2, |&byte| byte == b'=').last().unwrap_or_default().trim_ascii_start();
    let kind = body.strip_prefix(b"distinct").unwrap_or(body).trim_ascii_start();
    if kind.starts_with(b"!DICompileUnit") {
        kind.len() == body.len() || contains(kind, "subprograms:")
    } else if kind.starts_with(b"!DISubprogram") {
        let declares = contains(kind, "spFlags:") || contains(kind, "isDefinition: false");
        contains(kind, "function:") || (kind.len() == body.len() && !declares)
    } else {
        kind.starts_with(b"!DIGlobalVariable(") && contains(kind, " variable:")
    }
}

impl<'a> DebugInfoGraph<'a> {
    fn all(&self, kind: &'static str) -> impl Iterator<Item = &MetadataNode<'a>> {
        self.nodes.iter().filter(move |node| node.is(kind))
    }

    /// The references in the tuple that a field holds or names, each with its place.
    fn members(&self, node: &MetadataNode<'a>, label: &str) -> Vec<(&'a [u8], Span)> {
        let Some(value) = node.field(label) else { return Vec::new() };
        let (tokens, run) = match self.by_name.get(node.tokens.text(value.start)) {
            Some(&tuple) => (&self.nodes[tuple].tokens, 2..self.nodes[tuple].tokens.len()),
            None => (&node.tokens, value),
        };
        run.filter(|&at| self.by_name.contains_key(tokens.text(at)))
            .map(|at| (tokens.text(at), tokens.span(at)))
            .collect()
    }

    /// An empty list was once written `!{i32 0}` or `!{null}`, and `!llvm.dbg.cu` was one optional list of several.
    fn mend_lists(&self, edits: &mut Edits) {
        const LISTS: &[&str] =
            &["enums:", "retainedTypes:", "globals:", "imports:", "retainedNodes:"];
        for node in self.all("!DICompileUnit").chain(self.all("!DISubprogram")) {
            for value in LISTS.iter().filter_map(|label| node.field(label)) {
                let list = self
                    .by_name
                    .get(node.tokens.text(value.start))
                    .map(|&index| &self.nodes[index]);
                if list.is_some_and(|list| {
                    matches!(
                        list.tokens.text_of(list.kind..list.tokens.len()),
                        b"!{i32 0}" | b"!{null}"
                    )
                }) {
                    edits.replace(node.tokens.span_of(value), "!{}");
                }
            }
        }
        let is_retired = |node: &&MetadataNode| {
            node.name().starts_with(b"!llvm.dbg.") && node.name() != b"!llvm.dbg.cu"
        };
        for list in self.all("!").filter(is_retired) {
            edits.delete_statement(self.text, list.tokens.span_of(0..list.tokens.len()));
        }
        if let Some(first) = self
            .all("!DICompileUnit")
            .next()
            .filter(|_| !self.by_name.contains_key(&b"!llvm.dbg.cu"[..]))
        {
            let start = first.tokens.span(0).start;
            let units = list(self.all("!DICompileUnit").map(MetadataNode::name));
            edits.insert(
                start,
                crate::text![
                    "!llvm.dbg.cu = !{",
                    units,
                    "}",
                    line_ending(self.text, start),
                    indentation(self.text, start)
                ],
            );
        }
    }

    /// A debug intrinsic once took any tuple for the empty expression.
    fn mend_expressions(&self, edits: &mut Edits) {
        let statements = self.module.statements.list.iter();
        for call in
            statements.filter(|it| it.in_body && contains(&self.text[it.span], "@llvm.dbg."))
        {
            let tokens = Tokens::new(self.text, call.span, Mode::Ir);
            let name = (0..tokens.len())
                .find(|&at| tokens.is_any(at, &["@llvm.dbg.value", "@llvm.dbg.declare"]));
            let operands = tokens
                .split(name.and_then(|name| tokens.parenthesized(name + 1)).unwrap_or_default());
            // Under `--required-only`, the call may still have its offset.
            let ([_, _, expression] | [_, _, _, expression]) = &operands[..] else { continue };
            let node = tokens.text(expression.start + 1);
            if node == b"!"
                || self.by_name.get(node).is_some_and(|&index| self.nodes[index].is("!"))
            {
                edits.replace(
                    tokens.span_of(expression.start + 1..expression.end),
                    "!DIExpression()",
                );
            }
        }
    }

    fn link_subprograms(&mut self, edits: &mut Edits) {
        let mut owners = FxHashMap::default();
        for unit in self.all("!DICompileUnit") {
            unit.make_distinct(edits);
            unit.drop_fields(&["subprograms:"], edits);
            owners.extend(
                self.members(unit, "subprograms:").into_iter().map(|(name, _)| (name, unit.name())),
            );
        }
        let first_unit = self.all("!DICompileUnit").next().map(MetadataNode::name);
        let mut attachments = Vec::new();
        for subprogram in self.all("!DISubprogram") {
            subprogram.drop_fields(&["function:"], edits);
            let function = subprogram.global("function:");
            if !subprogram.is_definition() {
                continue;
            }
            subprogram.make_distinct(edits);
            attachments.extend(function.map(|function| (function, subprogram.name().to_vec())));
            let unit = owners.get(subprogram.name()).copied().or(first_unit);
            if let Some(unit) = unit.filter(|_| subprogram.field("unit:").is_none()) {
                let (tokens, fields) = (&subprogram.tokens, &subprogram.items);
                match fields.items.iter().rfind(|item| !tokens.is(item.start, "function:")) {
                    Some(last) => {
                        edits.insert(tokens.span(last.end - 1).end, [b", unit: ", unit].concat())
                    }
                    None => edits.insert(tokens.span(fields.open).end, [b"unit: ", unit].concat()),
                }
            }
        }
        self.attachments = attachments;
    }

    fn link_variables(&mut self, edits: &mut Edits) {
        let Some(last) = self.nodes.last().map(|node| node.tokens.span(node.tokens.len()).end)
        else {
            return;
        };
        let listed: Vec<_> =
            self.all("!DICompileUnit").flat_map(|unit| self.members(unit, "globals:")).collect();
        let mut next = self
            .nodes
            .iter()
            .filter_map(|node| number(&node.name()[1..]))
            .max()
            .map_or(0, |most| most + 1);
        let start_of_line = [line_ending(self.text, last), indentation(self.text, last)].concat();
        let (mut wrappers, mut added, mut attachments) =
            (FxHashMap::default(), Vec::new(), Vec::new());
        let is_listed: FxHashSet<_> = listed.iter().map(|(name, _)| *name).collect();
        for variable in self.all("!DIGlobalVariable") {
            let (tokens, value) = (&variable.tokens, variable.field("variable:"));
            if value.is_none() && !is_listed.contains(variable.name()) {
                continue;
            }
            variable.make_distinct(edits);
            variable.drop_fields(&["variable:"], edits);
            // A variable that was optimised into an integer keeps its value.
            let constant = value.filter(|value| value.len() == 2).and_then(|value| {
                str::from_utf8(tokens.text(value.end - 1)).ok()?.parse::<i64>().ok()
            });
            let operations = constant
                .map(|value| format!("DW_OP_constu, {}, DW_OP_stack_value", value.cast_unsigned()));
            let wrapper = format!("!{next}").into_bytes();
            next += 1;
            added.extend(
                [
                    &start_of_line,
                    &wrapper,
                    &b" = !DIGlobalVariableExpression(var: "[..],
                    variable.name(),
                    b", expr: !DIExpression(",
                    operations.unwrap_or_default().as_bytes(),
                    b"))",
                ]
                .concat(),
            );
            attachments
                .extend(variable.global("variable:").map(|global| (global, wrapper.clone())));
            wrappers.insert(variable.name(), wrapper);
        }
        for (name, span) in listed {
            if let Some(wrapper) = wrappers.get(name) {
                edits.replace(span, wrapper);
            }
        }
        let line = line_around(self.text, last);
        edits.insert(line.start + self.text[line].trim_ascii_end().len(), added);
        self.attachments.extend(attachments);
    }

    fn link_types(&self, edits: &mut Edits) {
        let identified = |node: &MetadataNode<'a>| {
            Some((node.tokens.text(node.field("identifier:")?.start), node.name()))
        };
        let types: FxHashMap<_, _> = self.all("!DICompositeType").filter_map(identified).collect();
        let specialized = || {
            self.nodes
                .iter()
                .filter(|node| node.tokens.kind(node.kind + 1) == Kind::Open(Bracket::Round))
        };
        // Other tuples, such as those of TBAA, use the same strings as strings.
        let named = specialized().flat_map(|node| {
            (node.kind..node.tokens.len()).filter_map(|at| self.by_name.get(node.tokens.text(at)))
        });
        let tuples = named.map(|&index| &self.nodes[index]).filter(|node| node.is("!"));
        for node in specialized().chain(tuples).filter(|_| !types.is_empty()) {
            for index in node.kind..node.tokens.len() {
                if let Some(name) =
                    node.tokens.text(index).strip_prefix(b"!").and_then(|string| types.get(string))
                {
                    edits.replace(node.tokens.span(index), name);
                }
            }
        }
    }

    fn attach(&self, edits: &mut Edits) {
        let mut wanted: FxHashMap<&[u8], Vec<&[u8]>> = FxHashMap::default();
        for (global, node) in &self.attachments {
            wanted.entry(global).or_default().push(node);
        }
        let mut defining = None;
        for statement in
            self.module.statements.list.iter().filter(|it| !it.in_body && !wanted.is_empty())
        {
            let tokens = Tokens::new(self.text, statement.span, Mode::Ir);
            let name = (0..tokens.len()).find(|&index| tokens.kind(index) == Kind::Global);
            let nodes = name
                .and_then(|name| wanted.get(tokens.text(name)))
                .filter(|_| tokens.find_all("!dbg").next().is_none());
            if tokens.is(0, "define") {
                defining = nodes.and_then(|nodes| nodes.first());
            } else if let Some(nodes) =
                nodes.filter(|_| name == Some(0) && tokens.find_all("alias").next().is_none())
            {
                let added: Vec<u8> =
                    nodes.iter().flat_map(|node| [b", !dbg ", *node].concat()).collect();
                edits.insert(statement.span.end, added);
            }
            if let Some(brace) = super::body_brace(&tokens)
                && let Some(node) = defining.take()
            {
                edits.insert(
                    tokens.span(brace).start,
                    super::before_brace(&tokens, brace, &[b"!dbg ", *node].concat()),
                );
            }
        }
    }
}
