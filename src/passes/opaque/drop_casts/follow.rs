//! Makes the checks that stay follow the ones that go: a dropped result's uses name the operand,
//! and literal numbers close up. Each stream is read by itself, and all must agree on a shared line.

use super::cast_check::CastCheck;
use super::literals::{self, literal_names, number_of};
use super::suffixes;
use crate::document::{Document, FileKind};
use crate::ir::Renames;
use crate::syntax::{Edits, Hole, Span, contains, find, holes, is_name_byte, number};
use crate::testfile::{Stream, Suffix};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// What has been decided about one directive.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub is_editable: bool,
    pub dropped: Option<&'a CastCheck>,
    /// What becomes of the names of the function that it describes.
    pub renames: Option<&'a Renames>,
    /// Whether the output is numbered as the input is.
    pub has_input_numbers: bool,
}

#[derive(Default)]
pub(super) struct Followed {
    pub edits: Edits,
    /// The dropped checks whose uses the streams would edit in different ways.
    pub conflicting: Vec<usize>,
}

/// A stream's edits, by directive and span, each with the dropped check that caused it.
type Rewrites = BTreeMap<(usize, Span), (Vec<u8>, Option<usize>)>;

pub(super) fn follow<'a>(
    document: &Document,
    line: impl Fn(usize) -> Line<'a>,
    has_work: bool,
) -> Followed {
    let checks = document.checks();
    let streams = if has_work { checks.distinct_streams() } else { Vec::new() };
    let rewrites: Vec<Rewrites> =
        streams.iter().map(|stream| Reader::new(document).read(stream, &line)).collect();
    let mut sharing = vec![Vec::new(); checks.prefixes.len()];
    for (index, stream) in streams.iter().enumerate() {
        stream.prefixes.iter().for_each(|&prefix| sharing[prefix].push(index));
    }
    let mut followed = Followed::default();
    for (key, (new, cause)) in rewrites.iter().flatten() {
        let agrees =
            |&other: &usize| rewrites[other].get(key).is_some_and(|(theirs, _)| theirs == new);
        if !line(key.0).is_editable || !sharing[checks.directives[key.0].prefix].iter().all(agrees)
        {
            followed.conflicting.extend(cause);
        } else if line(key.0).dropped.is_none() {
            followed.edits.replace(key.1, new);
        }
    }
    followed.conflicting.sort_unstable();
    followed.conflicting.dedup();
    followed
}

/// Where a directive names a value.
#[derive(Clone, Copy)]
struct Mention {
    directive: usize,
    /// The hole, or the literal name.
    span: Span,
}

/// What takes the place of a dropped result.
#[derive(Clone)]
enum Source {
    /// A binding, with the `%` or `@` that stands before its holes.
    Variable(usize, Vec<u8>),
    /// A literal name, a constant or a wildcard.
    Text(Mention),
}

/// One value that a variable or a dropped literal name stands for.
struct Binding<'a> {
    name: &'a [u8],
    definition: Mention,
    uses: Vec<Mention>,
    /// If a dropped check gave it: the operand, and that check.
    alias: Option<(Source, usize)>,
    /// Set if it is needed after its name was bound again: the dropped check that needs it.
    outlives_name: Option<usize>,
}

struct Reader<'a> {
    document: &'a Document<'a>,
    bindings: Vec<Binding<'a>>,
    current: FxHashMap<&'a [u8], usize>,
    /// The directives since the function began.
    directives: Vec<usize>,
    /// The literal names since then, which no binding explains.
    literals: Vec<Mention>,
    /// The literal results dropped since then.
    dropped: Vec<usize>,
    /// The numbers of the unnamed results dropped since then, each with its check.
    numbers: Vec<(usize, usize)>,
    last_number: Option<usize>,
    rewrites: Rewrites,
}

impl<'a> Reader<'a> {
    fn new(document: &'a Document<'a>) -> Self {
        Self {
            document,
            bindings: Vec::new(),
            current: FxHashMap::default(),
            directives: Vec::new(),
            literals: Vec::new(),
            dropped: Vec::new(),
            numbers: Vec::new(),
            last_number: None,
            rewrites: Rewrites::new(),
        }
    }

    fn text(&self, span: Span) -> &'a [u8] {
        &self.document.text()[span]
    }

    fn read<'l>(mut self, stream: &Stream, line: &impl Fn(usize) -> Line<'l>) -> Rewrites {
        let (text, checks) = (self.document.text(), self.document.checks());
        let drops_literal = |line: Line| {
            line.dropped.and_then(|check| check.result).is_some_and(|result| {
                self.variable(result).is_none() && !contains(&text[result], "{{")
            })
        };
        let is_numbered_label =
            |pattern: &[u8]| pattern.strip_suffix(b":").and_then(number).is_some();
        let has_literals = checks.of(stream).any(|(index, directive)| {
            drops_literal(line(index)) || is_numbered_label(&text[directive.pattern])
        });
        if !checks
            .of(stream)
            .any(|(index, _)| line(index).dropped.is_some() || line(index).renames.is_some())
        {
            return self.rewrites;
        }
        for (index, directive) in checks.of(stream) {
            let this = line(index);
            let names = if this.is_editable && (has_literals || this.renames.is_some()) {
                literal_names(self.document, index, false)
            } else {
                Vec::new()
            };
            let defined = names.first().filter(|name| {
                name.start == directive.pattern.start
                    && text[name.end..directive.pattern.end].trim_ascii_start().starts_with(b"=")
            });
            let defined = defined
                .filter(|_| !matches!(directive.suffix, Suffix::Not))
                .map(|&name| &text[name]);
            let numbered = defined
                .and_then(|name| number(&name[1..]))
                .filter(|_| directive.suffix != Suffix::Dag);
            let starts_over = defined.is_some_and(|name| self.current.contains_key(name))
                || (numbered.is_some() && numbered <= self.last_number);
            if starts_over
                || directive.is_definition(text)
                || (directive.suffix == Suffix::Label && text[directive.pattern].contains(&b'@'))
            {
                self.end_function(line);
            }
            self.directives.push(index);
            self.last_number = numbered.or(self.last_number);
            let result = this.dropped.and_then(|check| check.result).unwrap_or_default();
            let holes = holes(text, directive.pattern)
                .filter(|hole| !directive.literal && !result.contains(hole.span.start));
            holes.for_each(|hole| self.hole(index, hole));
            for span in names.into_iter().filter(|name| !result.contains(name.start)) {
                let mention = Mention { directive: index, span };
                match self.current.get(&text[span]) {
                    Some(&binding) => self.add_use(binding, mention),
                    None => self.literals.push(mention),
                }
            }
            if let Some(check) = this.dropped {
                self.drop_result(index, check);
            }
        }
        self.end_function(line);
        (0..self.bindings.len()).for_each(|binding| self.rewrite(binding));
        self.rewrites
    }

    fn is_phi(&self, directive: usize) -> bool {
        contains(self.text(self.document.checks().directives[directive].pattern), "phi ")
    }

    /// The variable of `[[X]]` or `%[[X:.*]]`, if that is all of `span`.
    fn variable(&self, span: Span) -> Option<(Hole, &'a [u8])> {
        let start = span.start + usize::from(matches!(self.text(span), [b'%' | b'@', ..]));
        let hole = Hole::at(self.document.text(), start, span.end)
            .filter(|hole| hole.span.end == span.end)?;
        let name = hole.name?;
        // `[[#N+1]]` is another value than `[[#N]]`.
        (hole.defines() || name.end + 2 == hole.span.end).then(|| (hole, self.text(name)))
    }

    fn bind(&mut self, name: &'a [u8], definition: Mention) -> usize {
        self.current.insert(name, self.bindings.len());
        self.bindings.push(Binding {
            name,
            definition,
            uses: Vec::new(),
            alias: None,
            outlives_name: None,
        });
        self.bindings.len() - 1
    }

    fn hole(&mut self, directive: usize, hole: Hole) {
        let Some(name) = hole.name.map(|name| self.text(name)) else { return };
        let mention = Mention { directive, span: hole.span };
        if hole.defines() {
            self.bind(name, mention);
        } else if let Some(&binding) = self.current.get(name) {
            self.add_use(binding, mention);
        }
    }

    fn add_use(&mut self, binding: usize, mention: Mention) {
        self.bindings[binding].uses.push(mention);
        if let Some((Source::Variable(source, _), cause)) = self.bindings[binding].alias
            && self.current.get(self.bindings[source].name) != Some(&source)
        {
            self.bindings[source].outlives_name = Some(cause);
        }
    }

    fn drop_result(&mut self, directive: usize, check: &CastCheck) {
        let Some(result) = check.result.filter(|&result| !contains(self.text(result), "{{")) else {
            return;
        };
        self.numbers.extend(number_of(self.document, result).map(|number| (number, directive)));
        let source = check.source.and_then(|span| self.source(Mention { directive, span }));
        let binding = match self.variable(result) {
            Some((hole, name)) if hole.defines() => {
                self.bind(name, Mention { directive, span: hole.span })
            }
            // A PHI before it may have bound the variable already.
            Some((hole, name)) => match self.current.get(name) {
                Some(&binding) if self.is_phi(self.bindings[binding].definition.directive) => {
                    binding
                }
                _ => self.bind(name, Mention { directive, span: hole.span }),
            },
            None => {
                self.dropped.push(self.bindings.len());
                self.bind(self.text(result), Mention { directive, span: result })
            }
        };
        // With a wildcard for an operand, a variable's next use defines it instead.
        let is_literal = self.bindings[binding].name.starts_with(b"%");
        let is_usable = |source: &Source| match source {
            Source::Text(text) => is_literal || !contains(self.text(text.span), "{{"),
            Source::Variable(source, _) => *source != binding,
        };
        self.bindings[binding].alias = source.filter(is_usable).map(|source| (source, directive));
    }

    fn source(&self, operand: Mention) -> Option<Source> {
        let variable = self.variable(operand.span);
        let Some(&binding) =
            self.current.get(variable.map_or(self.text(operand.span), |(_, name)| name))
        else {
            return Some(Source::Text(operand))
                .filter(|_| !holes(self.document.text(), operand.span).any(Hole::defines));
        };
        match (&self.bindings[binding].alias, variable) {
            (Some((source, _)), _) => Some(source.clone()),
            (None, Some((hole, _))) => Some(Source::Variable(
                binding,
                self.text(Span::new(operand.span.start, hole.span.start)).to_vec(),
            )),
            (None, None) => None,
        }
    }

    /// Rewrites the literal names of the function that ends here, and forgets them.
    fn end_function<'l>(&mut self, line: &impl Fn(usize) -> Line<'l>) {
        // Names that a module brings keep their numbers.
        if self.document.kind() == FileKind::Source {
            for (directive, span, new, cause) in
                suffixes::follow(self.document, &self.directives, line)
            {
                self.rewrites.insert((directive, span), (new, Some(cause)));
            }
        }
        self.directives.clear();
        let dropped = std::mem::take(&mut self.dropped);
        let mut numbers = std::mem::take(&mut self.numbers);
        numbers.sort_unstable();
        for mention in std::mem::take(&mut self.literals) {
            let (written, this) = (self.text(mention.span), line(mention.directive));
            if let Some(&binding) =
                self.current.get(written).filter(|_| self.is_phi(mention.directive))
            {
                self.bindings[binding].uses.push(mention);
                continue;
            }
            let Some((new, cause)) = literals::respelled(written, this, &numbers) else { continue };
            self.rewrites.insert((mention.directive, mention.span), (new, cause));
        }
        for binding in dropped {
            self.current.remove(self.bindings[binding].name);
        }
        self.last_number = None;
    }

    /// The name that a binding goes by.
    fn name(&self, binding: usize) -> Vec<u8> {
        let Binding { name, definition, outlives_name, .. } = &self.bindings[binding];
        // The definition's place among the checks sets it apart, and is the same for every stream.
        let suffix =
            outlives_name.map(|_| format!("_{}", definition.directive + 1)).unwrap_or_default();
        [name, suffix.as_bytes()].concat()
    }

    /// `mention`, a hole of `binding`, under the name that the binding goes by.
    fn renamed(&self, binding: usize, mention: Mention) -> Vec<u8> {
        let hole = self.text(mention.span);
        let start = find(hole, self.bindings[binding].name).unwrap_or_default();
        [&hole[..start], &self.name(binding), &hole[start + self.bindings[binding].name.len()..]]
            .concat()
    }

    fn rewrite(&mut self, binding: usize) {
        let Binding { definition, ref uses, ref alias, outlives_name, .. } = self.bindings[binding];
        let mut new: Vec<(Mention, Vec<u8>)> = Vec::new();
        let Some((source, cause)) = alias else {
            for &mention in uses.iter().chain([&definition]).filter(|_| outlives_name.is_some()) {
                let new = self.renamed(binding, mention);
                self.rewrites
                    .entry((mention.directive, mention.span))
                    .or_insert((new, outlives_name));
            }
            return;
        };
        let spelled = match source {
            Source::Variable(source, sigil) => {
                let is_numeric =
                    self.text(self.bindings[*source].definition.span).starts_with(b"[[#");
                [
                    &sigil[..],
                    if is_numeric { &b"[[#"[..] } else { b"[[" },
                    &self.name(*source),
                    b"]]",
                ]
                .concat()
            }
            Source::Text(text) => self
                .rewrites
                .get(&(text.directive, text.span))
                .map_or(self.text(text.span), |(new, _)| new)
                .to_vec(),
        };
        let mut mentions = uses.clone();
        if definition.directive != *cause {
            mentions.push(definition);
        }
        mentions.sort_unstable_by_key(|mention| mention.span);
        for (position, mention) in mentions.into_iter().enumerate() {
            let Some(whole) = self.whole_value(mention) else { continue };
            match source {
                // A PHI names the operand before the line that defined its variable.
                Source::Variable(source, sigil)
                    if position == 0 && mention.span < self.bindings[*source].definition.span =>
                {
                    let later = self.bindings[*source].definition;
                    new.push((whole, [sigil, &self.renamed(*source, later)[..]].concat()));
                    new.push((later, spelled[sigil.len()..].to_vec()));
                }
                _ => new.push((whole, spelled.clone())),
            }
        }
        let cause = Some(*cause);
        self.rewrites.extend(
            new.into_iter().map(|(mention, new)| ((mention.directive, mention.span), (new, cause))),
        );
    }

    /// A mention with the `%` before it, unless it is only part of a longer name.
    fn whole_value(&self, mention: Mention) -> Option<Mention> {
        let (text, Span { start, end }) = (self.document.text(), mention.span);
        let span = Span::new(start - usize::from(text[..start].ends_with(b"%")), end);
        let touches = |byte: Option<&u8>| byte.is_some_and(|&byte| is_name_byte(byte));
        let is_computed =
            text[mention.span].starts_with(b"[[#") && self.variable(mention.span).is_none();
        (!is_computed && !touches(text[..span.start].last()) && !touches(text.get(end)))
            .then_some(Mention { span, ..mention })
    }
}
