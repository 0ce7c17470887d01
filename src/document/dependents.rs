//! What else in the file relies on a module's functions.

use super::Document;
use crate::ir::{Function, Module, Name};
use crate::syntax::{Kind, Lexer, Mode, Span, contains};
use crate::testfile::{ModuleRegion, Suffix, machine_functions};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) struct Dependents {
    has_use_list_order: bool,
    machine_functions: FxHashMap<Vec<u8>, Span>,
    /// One that names no function of the module, as far as can be read, and so may be that of any.
    has_stray_machine_function: bool,
    /// Where the functions that checks describe start; none if they may describe any.
    described: Option<FxHashSet<usize>>,
}

impl Dependents {
    pub fn new(document: &Document, region: &ModuleRegion, module: &Module) -> Self {
        let body = region.machine_functions.unwrap_or_default();
        let machine_functions = machine_functions(document.text(), body);
        let is_defined =
            |name: &[u8]| module.symbol(&Name::Text(name.into()).spelled("@")).is_some();
        Self {
            has_use_list_order: module.has_token("uselistorder")
                || module.has_token("uselistorder_bb"),
            has_stray_machine_function: !machine_functions.keys().all(|name| is_defined(name)),
            machine_functions,
            described: described_functions(document, &region.statements.functions),
        }
    }

    /// Whether checks may describe the function that starts at `start`.
    pub fn are_checks_of(&self, start: usize) -> bool {
        self.described.as_ref().is_none_or(|described| described.contains(&start))
    }

    /// What keeps a function from changing.
    pub fn obstacle(&self, function: &Function) -> Option<&'static str> {
        if self.has_use_list_order {
            return Some("a `uselistorder` directive");
        }
        let is_named = self.machine_functions.contains_key(Name::of(function.name()).text());
        (is_named || self.has_stray_machine_function).then_some("a machine function")
    }
}

/// A directive describes the function that it stands in or that its section is labelled with.
fn described_functions(document: &Document, functions: &[Span]) -> Option<FxHashSet<usize>> {
    let (text, checks) = (document.text(), document.checks());
    // A grep, or checks of assembly, whose directives are not read.
    let is_opaque =
        |stream| document.checker(stream).is_some() && checks.of(stream).next().is_none();
    if checks.streams.iter().any(is_opaque) {
        return None;
    }
    let words = |span, mode, kinds: &'static [Kind]| {
        let tokens = Lexer::new(text, span, mode).filter(|token| kinds.contains(&token.kind));
        tokens.map(|token| Name::of(&text[token.span()]))
    };
    let name = |span: &Span| Some((words(*span, Mode::Ir, &[Kind::Global]).next()?, span.start));
    let by_name: FxHashMap<_, _> = functions.iter().filter_map(name).collect();
    let (mut described, mut sections) = (FxHashSet::default(), FxHashMap::default());
    for directive in &checks.directives {
        let is_label = directive.suffix == Suffix::Label;
        let kinds: &[_] =
            if is_label { &[Kind::Global, Kind::Word, Kind::Label] } else { &[Kind::Global] };
        let named =
            words(directive.pattern, Mode::Ir, kinds).find_map(|it| by_name.get(&it).copied());
        if is_label || contains(&text[directive.pattern], "define") {
            sections.insert(directive.prefix, named);
        }
        let section = sections.get(&directive.prefix).copied().flatten();
        let offset = directive.name.start;
        let next = functions.get(functions.partition_point(|function| function.end <= offset));
        let is_inside = next.is_some_and(|function| function.contains(offset));
        // Past the end of its section's function, it may be meant for the next.
        if is_inside || section? < offset && named.is_none() {
            described.extend(next.map(|function| function.start));
        }
        described.extend(section);
    }
    Some(described)
}
