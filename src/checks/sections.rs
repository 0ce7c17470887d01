//! Which function each check describes.
//!
//! A *heading* is a check of a function's first line or of its name. A *section* is a heading with
//! the checks of its stream up to the next one.

use super::{CheckedFile, Suffix};
use crate::ir::Name;
use crate::syntax::{Kind, Lexer, Mode, Span, contains, is_name_byte, unquoted};
use crate::testfile::machine_functions;
use rustc_hash::FxHashMap;

/// A function that the file defines.
pub(crate) struct DefinedFunction {
    /// Without `@` and quotes.
    pub name: Span,
    /// Index of its module.
    pub module: usize,
    pub span: Span,
    /// Its YAML document, in a MIR file.
    pub machine_function: Option<Span>,
}

/// The heading and the function that a directive belongs to. The indices have 32 bits, since a file
/// may have a million directives.
#[derive(Clone, Copy, Default)]
struct DirectiveHome {
    heading: Option<u32>,
    function: Option<u32>,
}

/// The file's functions, and which of them each directive describes.
pub(crate) struct Sections {
    pub functions: Vec<DefinedFunction>,
    /// By index of directive.
    places: Vec<DirectiveHome>,
    by_name: FxHashMap<Box<[u8]>, Option<usize>>,
    /// The stretches of the file that belong to a function, in order.
    bodies: Vec<(Span, usize)>,
}

impl Sections {
    pub fn new(test: CheckedFile) -> Self {
        let functions = defined_functions(test);
        let (mut by_name, mut bodies) = (FxHashMap::default(), Vec::new());
        for (index, function) in functions.iter().enumerate() {
            // Two modules of one file may use one name.
            let entry = by_name.entry(test.text[function.name].into());
            entry.and_modify(|known| *known = None).or_insert(Some(index));
            bodies.push((function.span, index));
            bodies.extend(function.machine_function.map(|span| (span, index)));
        }
        bodies.sort_unstable();
        let mut sections = Self { functions, places: Vec::new(), by_name, bodies };
        sections.places = sections.place(test);
        sections
    }

    /// The function that the directive with this index describes, where that can be told.
    pub fn function_of(&self, directive: usize) -> Option<usize> {
        self.places[directive].function.map(|function| function as usize)
    }

    /// The heading of its section; none before the first.
    pub fn heading_of(&self, directive: usize) -> Option<usize> {
        self.places[directive].heading.map(|heading| heading as usize)
    }

    pub fn is_heading(&self, directive: usize) -> bool {
        self.heading_of(directive) == Some(directive)
    }

    /// The function with this name, which is written without `@`.
    pub fn named(&self, name: &[u8]) -> Option<usize> {
        self.by_name.get(unquoted(name)).copied().flatten()
    }

    /// The function in whose body or YAML document `offset` lies.
    pub fn around(&self, offset: usize) -> Option<usize> {
        let &(span, function) = self.bodies.get(self.bodies_before(offset))?;
        span.contains(offset).then_some(function)
    }

    /// The first function that ends after `offset`.
    pub fn next(&self, offset: usize) -> Option<usize> {
        self.bodies.get(self.bodies_before(offset)).map(|&(_, function)| function)
    }

    fn bodies_before(&self, offset: usize) -> usize {
        self.bodies.partition_point(|(span, _)| span.end <= offset)
    }

    /// Finds the heading and the function of each directive. A check describes the function that
    /// its heading names, unless another function lies between the two. Otherwise it describes the
    /// function whose body holds it.
    fn place(&self, test: CheckedFile) -> Vec<DirectiveHome> {
        let only = (self.functions.len() == 1).then_some(0);
        let mut places =
            vec![DirectiveHome { heading: None, function: only }; test.checks.directives.len()];
        for stream in test.checks.distinct_streams() {
            // The heading, the function that it names, and how many bodies lie before it.
            let mut section: Option<(usize, Option<usize>, usize)> = None;
            let mut passed = 0;
            for (index, directive) in test.checks.of(stream) {
                let offset = directive.pattern.start;
                if self.bodies.get(passed).is_some_and(|it| it.0.end <= offset) {
                    passed = self.bodies_before(offset);
                }
                if let Some(named) = self.heading(test, index) {
                    section = Some((index, named, passed));
                }
                let body =
                    self.bodies.get(passed).filter(|it| it.0.contains(offset)).map(|it| it.1);
                let function = match section {
                    Some((_, named, since)) if since == passed => named.or(body),
                    // The checks of a function may go on below it.
                    Some((_, Some(named), since))
                        if since + 1 == passed && named == self.bodies[since].1 =>
                    {
                        body.or(Some(named))
                    }
                    _ => body,
                };
                let place = &mut places[index];
                place.heading = place.heading.or(section.map(|(heading, ..)| heading as u32));
                place.function = place.function.or(function.map(|function| function as u32));
            }
        }
        places
    }

    /// None unless the directive is a heading. Inside that, the index of the function that it
    /// names, if the file defines it.
    fn heading(&self, test: CheckedFile, index: usize) -> Option<Option<usize>> {
        let (directive, pattern) = (&test.checks.directives[index], test.written(index));
        let words = || pattern.split(|&byte| !is_name_byte(byte)).filter(|word| !word.is_empty());
        let global = || {
            let name = &pattern[memchr::memchr(b'@', pattern)? + 1..];
            let length =
                name.iter().take_while(|&&byte| is_name_byte(byte) || byte == b'"').count();
            self.named(&name[..length])
        };
        // Analyses print a line such as `Function: f` before their results.
        let says_function = || contains(pattern, "function") || contains(pattern, "Function");
        match directive.suffix {
            Suffix::Not | Suffix::Same => None,
            // Most checks are of an instruction in the middle of a function.
            Suffix::Next if !matches!(pattern, [b'd' | b'{' | b'@', ..]) => None,
            _ if directive.is_definition(test.text) => Some(global()),
            Suffix::Label => {
                let named = global().or_else(|| words().rev().find_map(|word| self.named(word)));
                // A label may also be a block's, or a line in the middle of a function.
                let is_foreign = self.functions.is_empty() && !pattern.ends_with(b":");
                (named.is_some() || is_foreign || pattern.contains(&b'@')).then_some(named)
            }
            _ if pattern.starts_with(b"@") && !pattern.contains(&b'=') => global().map(Some),
            Suffix::Plain if pattern.starts_with(b"name:") || says_function() => {
                words().next_back().and_then(|word| self.named(word)).map(Some)
            }
            _ => None,
        }
    }
}

fn defined_functions(test: CheckedFile) -> Vec<DefinedFunction> {
    let (text, mut defined_functions) = (test.text, Vec::new());
    for (module, region) in test.regions.modules.iter().enumerate() {
        let machine = region.machine_functions.map(|body| machine_functions(text, body));
        defined_functions.extend(region.statements.functions.iter().map(|&span| {
            let global = Lexer::new(text, span, Mode::Ir).find(|token| token.kind == Kind::Global);
            let written = global.map_or(Span::new(span.start, span.start + 1), |it| it.span());
            let machine_function =
                machine.as_ref().and_then(|it| it.get(Name::of(&text[written]).text()).copied());
            let name = Span::new(written.start + 1, written.end).unquoted(text);
            DefinedFunction { name, module, span, machine_function }
        }));
    }
    defined_functions
}
