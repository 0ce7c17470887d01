//! Which function each check describes.

use super::Document;
use crate::ir::Name;
use crate::syntax::{Kind, Lexer, Mode, Span, contains, is_name_byte, unquoted};
use crate::testfile::{Directive, Reading, Suffix, machine_functions};
use rustc_hash::FxHashMap;

/// A function that the file defines.
pub(crate) struct Subject<'a> {
    /// Without `@` and quotes.
    pub name: &'a [u8],
    /// Index of its module.
    pub module: usize,
    pub span: Span,
    /// Its YAML document, in a MIR file.
    pub machine_function: Option<Span>,
}

/// The file's functions, and for each directive the one that it describes, where that can be told.
pub(crate) struct Subjects<'a> {
    pub functions: Vec<Subject<'a>>,
    /// By index of directive.
    pub of_directive: Vec<Option<usize>>,
    by_name: FxHashMap<&'a [u8], Option<usize>>,
    /// The stretches of the file that belong to a function, in order.
    homes: Vec<(Span, usize)>,
}

impl<'a> Subjects<'a> {
    pub fn new(document: &'a Document) -> Self {
        let text = document.text();
        let mut functions = Vec::new();
        for (module, region) in document.regions().modules.iter().enumerate() {
            let machine = region
                .machine_functions
                .map(|body| machine_functions(text, body))
                .unwrap_or_default();
            functions.extend(region.statements.functions.iter().map(|&span| {
                let global =
                    Lexer::new(text, span, Mode::Ir).find(|token| token.kind == Kind::Global);
                let written = global.map_or(&b"@"[..], |token| &text[token.span()]);
                let machine_function = machine.get(Name::of(written).text()).copied();
                Subject { name: unquoted(&written[1..]), module, span, machine_function }
            }));
        }
        let mut by_name = FxHashMap::default();
        let mut homes = Vec::new();
        for (index, function) in functions.iter().enumerate() {
            // Two modules of one file may use one name.
            by_name.entry(function.name).and_modify(|known| *known = None).or_insert(Some(index));
            homes.extend(
                [Some(function.span), function.machine_function]
                    .into_iter()
                    .flatten()
                    .map(|span| (span, index)),
            );
        }
        homes.sort_unstable();
        let mut subjects = Self { functions, of_directive: Vec::new(), by_name, homes };
        subjects.of_directive = subjects.assign(document);
        subjects
    }

    /// The function with this name, which is written without `@`.
    pub fn named(&self, name: &[u8]) -> Option<usize> {
        self.by_name.get(unquoted(name)).copied().flatten()
    }

    /// The function in whose body or YAML document `offset` lies.
    pub fn around(&self, offset: usize) -> Option<usize> {
        self.homes
            .get(self.homes_before(offset))
            .filter(|(span, _)| span.contains(offset))
            .map(|&(_, index)| index)
    }

    fn homes_before(&self, offset: usize) -> usize {
        self.homes.partition_point(|(span, _)| span.end <= offset)
    }

    /// A check describes the function that the last heading named, while it stands near that
    /// heading. Otherwise it describes the function that it stands in.
    fn assign(&self, document: &Document) -> Vec<Option<usize>> {
        let checks = document.checks();
        let mut subjects = vec![(self.functions.len() == 1).then_some(0); checks.directives.len()];
        let streams = checks
            .distinct_streams()
            .into_iter()
            .filter(|stream| stream.reading() != Reading::Foreign);
        for stream in streams.filter(|_| self.functions.len() > 1) {
            let mut heading: Option<(Option<usize>, usize)> = None;
            for (index, directive) in checks.of(stream) {
                let passed = self.homes_before(directive.pattern.start);
                if let Some(named) = self.heading(document.text(), directive) {
                    heading = Some((named, passed));
                }
                let home = self.around(directive.pattern.start);
                let subject = match heading {
                    Some((named, since)) if since == passed => named.or(home),
                    Some((named, since))
                        if home.is_none()
                            && since + 1 == passed
                            && named == Some(self.homes[since].1) =>
                    {
                        named
                    }
                    _ => home,
                };
                subjects[index] = subjects[index].or(subject);
            }
        }
        subjects
    }

    /// Whether a directive starts the checks of a function, and of which if it is one of ours.
    fn heading(&self, text: &[u8], directive: &Directive) -> Option<Option<usize>> {
        let pattern = &text[directive.pattern];
        let words = || pattern.split(|&byte| !is_name_byte(byte)).filter(|word| !word.is_empty());
        let global = || {
            let name = &pattern[memchr::memchr(b'@', pattern)? + 1..];
            let length =
                name.iter().take_while(|&&byte| is_name_byte(byte) || byte == b'"').count();
            self.named(&name[..length])
        };
        match directive.suffix {
            Suffix::Not | Suffix::Same => None,
            _ if directive.is_definition(text) => Some(global()),
            Suffix::Label => {
                global().or_else(|| words().rev().find_map(|word| self.named(word))).map(Some)
            }
            _ if pattern.starts_with(b"@") && !pattern.contains(&b'=') => global().map(Some),
            Suffix::Plain if pattern.starts_with(b"name:") || contains(pattern, "unction") => {
                words().next_back().and_then(|word| self.named(word)).map(Some)
            }
            _ => None,
        }
    }
}
