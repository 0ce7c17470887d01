//! Which function each check describes.
//!
//! A *heading* is a check of a function's first line or of its name. A *section* is a heading with
//! the checks of its stream up to the next one.

use super::{Suffix, Test};
use crate::ir::Name;
use crate::syntax::{Kind, Lexer, Mode, Span, contains, is_name_byte, unquoted};
use crate::testfile::machine_functions;
use rustc_hash::FxHashMap;

/// A function that the file defines.
pub(crate) struct Subject {
    /// Without `@` and quotes.
    pub name: Span,
    /// Index of its module.
    pub module: usize,
    pub span: Span,
    /// Its YAML document, in a MIR file.
    pub machine_function: Option<Span>,
}

/// Indices are narrow, since a file may have a million directives.
#[derive(Clone, Copy, Default)]
struct Place {
    heading: Option<u32>,
    function: Option<u32>,
}

pub(crate) struct Sections {
    pub functions: Vec<Subject>,
    /// By index of directive.
    places: Vec<Place>,
    by_name: FxHashMap<Box<[u8]>, Option<usize>>,
    /// The stretches of the file that belong to a function, in order.
    homes: Vec<(Span, usize)>,
}

impl Sections {
    pub fn new(test: Test) -> Self {
        let functions = subjects(test);
        let (mut by_name, mut homes) = (FxHashMap::default(), Vec::new());
        for (index, function) in functions.iter().enumerate() {
            // Two modules of one file may use one name.
            let entry = by_name.entry(test.text[function.name].into());
            entry.and_modify(|known| *known = None).or_insert(Some(index));
            homes.push((function.span, index));
            homes.extend(function.machine_function.map(|span| (span, index)));
        }
        homes.sort_unstable();
        let mut sections = Self { functions, places: Vec::new(), by_name, homes };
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
        let &(span, function) = self.homes.get(self.homes_before(offset))?;
        span.contains(offset).then_some(function)
    }

    /// The first function that ends after `offset`.
    pub fn next(&self, offset: usize) -> Option<usize> {
        self.homes.get(self.homes_before(offset)).map(|&(_, function)| function)
    }

    fn homes_before(&self, offset: usize) -> usize {
        self.homes.partition_point(|(span, _)| span.end <= offset)
    }

    /// A check describes the function that its heading names, while it stands near that heading.
    /// Otherwise it describes the function that it stands in.
    fn place(&self, test: Test) -> Vec<Place> {
        let only = (self.functions.len() == 1).then_some(0);
        let mut places =
            vec![Place { heading: None, function: only }; test.checks.directives.len()];
        for stream in test.checks.distinct_streams() {
            // The heading, the function that it names, and how many homes lie before it.
            let mut section: Option<(usize, Option<usize>, usize)> = None;
            let mut passed = 0;
            for (index, directive) in test.checks.of(stream) {
                let offset = directive.pattern.start;
                if self.homes.get(passed).is_some_and(|it| it.0.end <= offset) {
                    passed = self.homes_before(offset);
                }
                if let Some(named) = self.heading(test, index) {
                    section = Some((index, named, passed));
                }
                let home = self.homes.get(passed).filter(|it| it.0.contains(offset)).map(|it| it.1);
                let function = match section {
                    Some((_, named, since)) if since == passed => named.or(home),
                    // The checks of a function may go on below it.
                    Some((_, Some(named), since))
                        if since + 1 == passed && named == self.homes[since].1 =>
                    {
                        home.or(Some(named))
                    }
                    _ => home,
                };
                let place = &mut places[index];
                place.heading = place.heading.or(section.map(|(heading, ..)| heading as u32));
                place.function = place.function.or(function.map(|function| function as u32));
            }
        }
        places
    }

    /// Whether a directive is a heading, and of which function if that is one of ours.
    fn heading(&self, test: Test, index: usize) -> Option<Option<usize>> {
        let (directive, pattern) = (&test.checks.directives[index], test.written(index));
        let words = || pattern.split(|&byte| !is_name_byte(byte)).filter(|word| !word.is_empty());
        let global = || {
            let name = &pattern[memchr::memchr(b'@', pattern)? + 1..];
            let length =
                name.iter().take_while(|&&byte| is_name_byte(byte) || byte == b'"').count();
            self.named(&name[..length])
        };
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
            Suffix::Plain if pattern.starts_with(b"name:") || contains(pattern, "unction") => {
                words().next_back().and_then(|word| self.named(word)).map(Some)
            }
            _ => None,
        }
    }
}

fn subjects(test: Test) -> Vec<Subject> {
    let (text, mut subjects) = (test.text, Vec::new());
    for (module, region) in test.regions.modules.iter().enumerate() {
        let machine = region.machine_functions.map(|body| machine_functions(text, body));
        subjects.extend(region.statements.functions.iter().map(|&span| {
            let global = Lexer::new(text, span, Mode::Ir).find(|token| token.kind == Kind::Global);
            let written = global.map_or(Span::new(span.start, span.start + 1), |it| it.span());
            let machine_function =
                machine.as_ref().and_then(|it| it.get(Name::of(&text[written]).text()).copied());
            let name = Span::new(written.start + 1, written.end).unquoted(text);
            Subject { name, module, span, machine_function }
        }));
    }
    subjects
}
