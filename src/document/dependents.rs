//! What else in the file relies on a module's functions.

use super::Document;
use crate::ir::{Function, Module, Name};
use crate::syntax::Span;
use crate::testfile::{ModuleRegion, machine_functions};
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
            described: described_functions(document),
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

fn described_functions(document: &Document) -> Option<FxHashSet<usize>> {
    let (checks, sections) = (document.checks(), document.sections());
    // A grep, or checks of assembly, whose directives are not read.
    let is_opaque =
        |stream| document.checker(stream).is_some() && checks.of(stream).next().is_none();
    if checks.streams.iter().any(is_opaque) {
        return None;
    }
    let mut described = Vec::new();
    for (index, directive) in checks.directives.iter().enumerate() {
        let offset = directive.name.start;
        let heading = sections.heading_of(index);
        let named = heading.and_then(|heading| sections.function_of(heading));
        let function = &sections.functions[sections.function_of(index).or(named)?];
        // Past the end of its section's function, it may be meant for the next.
        let is_past = function.span.end <= offset && heading != Some(index);
        let near = if is_past { sections.next(offset) } else { sections.around(offset) };
        described.extend([sections.function_of(index), named, near].into_iter().flatten());
    }
    Some(described.into_iter().map(|function| sections.functions[function].span.start).collect())
}
