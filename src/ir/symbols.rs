//! What a module defines at its top level, found by name and read when asked for.

use super::{Attributes, Module, Name};
use crate::syntax::{Bracket, Kind, Lexer, Mode, Span, Statements, Tokens, number, unquoted};
use rustc_hash::FxHashMap;
use std::cell::OnceCell;

/// What kind of thing a global name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SymbolKind {
    /// A function.
    Function,
    /// A global variable or constant.
    Variable,
    /// An alias or an ifunc.
    Alias,
}

/// A function, global variable or alias, without its body or initializer.
#[derive(Debug)]
#[non_exhaustive]
pub struct Symbol<'a> {
    /// What it is.
    pub kind: SymbolKind,
    /// Where it stands in the file.
    pub span: Span,
    /// Whether this module holds its body or initializer.
    pub is_definition: bool,
    /// A variable's type; empty for the others.
    pub ty: &'a [u8],
    /// Its linkage, calling convention, attributes and attachments, and those of its result.
    pub attributes: Attributes<'a>,
    /// The attributes of each parameter.
    pub parameters: Vec<Attributes<'a>>,
    /// Whether it takes more arguments than it has parameters.
    pub is_variadic: bool,
}

impl<'a> Symbol<'a> {
    fn read(module: &Module<'a>, span: Span) -> Option<Self> {
        let tokens = Tokens::new(module.text, span, Mode::Ir);
        let mut symbol = Self {
            kind: SymbolKind::Function,
            span,
            is_definition: tokens.is(0, "define"),
            ty: b"",
            attributes: Attributes::default(),
            parameters: Vec::new(),
            is_variadic: false,
        };
        // Another entity, or the function's body, may start on the same line.
        let is_past = |&at: &usize| {
            tokens.is_any(at, &["declare", "define", "attributes"])
                || tokens.kind(at) == Kind::Global && tokens.kind(at + 1) == Kind::Equals
                || tokens.kind(at) == Kind::Open(Bracket::Curly) && tokens.partner(at).is_none()
        };
        let end = tokens.outermost(1..tokens.len()).find(is_past).unwrap_or(tokens.len());
        let (head, tail) = if tokens.kind(0) == Kind::Global {
            let keywords = ["global", "constant", "alias", "ifunc"];
            let keyword = tokens.outermost(2..end).find(|&at| tokens.is_any(at, &keywords))?;
            symbol.kind = SymbolKind::Alias;
            let mut tail = end;
            if tokens.is_any(keyword, &keywords[..2]) {
                tail = tokens.type_end(keyword + 1)?;
                (symbol.kind, symbol.ty) =
                    (SymbolKind::Variable, tokens.text_of(keyword + 1..tail));
                symbol.is_definition = tail < end && tokens.value_end(tail).is_some();
            }
            (2..keyword + 1, tail)
        } else {
            let name = tokens.outermost(1..end).find(|&at| tokens.kind(at) == Kind::Global)?;
            for parameter in tokens.split(tokens.parenthesized(name + 1)?) {
                if tokens.kind(parameter.start) == Kind::Ellipsis {
                    symbol.is_variadic = true;
                } else {
                    let mut attributes = Attributes::default();
                    attributes.read(
                        None,
                        &tokens,
                        tokens.type_end(parameter.start)?..parameter.end,
                    );
                    symbol.parameters.push(attributes);
                }
            }
            (1..name, tokens.skip(name + 1))
        };
        symbol.attributes.read(Some(module), &tokens, head);
        symbol.attributes.read(Some(module), &tokens, tail..end);
        Some(symbol)
    }

    /// Whether only this module sees it.
    pub fn is_local(&self) -> bool {
        self.attributes.has_any(&["internal", "private"])
    }

    /// Whether the linker may put a definition that does something else in its place.
    pub fn is_interposable(&self) -> bool {
        self.attributes.has_any(&["weak", "linkonce", "common", "extern_weak"])
    }
}

/// What stands around a function's name and parameters.
pub(crate) struct FunctionHeader<'a> {
    /// Its linkage and calling convention, and the attributes of its result.
    pub result: Attributes<'a>,
    pub result_type: &'a [u8],
    /// What follows the parameters.
    pub function: Attributes<'a>,
}

/// Where each named thing stands.
#[derive(Default)]
pub(super) struct SymbolIndex<'a> {
    symbols: FxHashMap<Vec<u8>, (Span, OnceCell<Option<Symbol<'a>>>)>,
    groups: FxHashMap<&'a [u8], (Span, OnceCell<Attributes<'a>>)>,
    /// What follows `%name =`.
    pub types: FxHashMap<Vec<u8>, Span>,
    /// What follows `!name =`.
    pub metadata: FxHashMap<&'a [u8], Span>,
    /// The number after the highest that a metadata node has.
    pub next_metadata: usize,
    pub triple: &'a [u8],
    pub data_layout: Option<&'a [u8]>,
}

impl<'a> SymbolIndex<'a> {
    pub fn new(text: &'a [u8], statements: &Statements) -> Self {
        let mut index = Self::default();
        for span in entities(text, statements) {
            let mut tokens = Lexer::new(text, span, Mode::Ir)
                .filter(|token| !matches!(token.kind, Kind::Space | Kind::Comment));
            let Some(first) = tokens.next() else { continue };
            let mut next = |kind| tokens.find(|token| token.kind == kind).map(|token| token.span());
            let mut body =
                || next(Kind::Equals).map(|it| Span::new(it.end, span.end).trimmed(text));
            match (first.kind, &text[first.span()]) {
                (Kind::Local, name) => {
                    index.types.extend(body().map(|body| (Name::of(name).spelled("%"), body)));
                }
                (Kind::Metadata, name) => index.metadata.extend(body().map(|body| (name, body))),
                (Kind::Global, _) => index.add_symbol(text, Some(first.span()), span),
                (_, b"declare" | b"define") => index.add_symbol(text, next(Kind::Global), span),
                (_, b"attributes") => {
                    let group = next(Kind::Hash).map(|name| (&text[name], (span, OnceCell::new())));
                    index.groups.extend(group);
                }
                (_, b"target") => {
                    match (next(Kind::Word).map(|it| &text[it]), next(Kind::String)) {
                        (Some(b"triple"), Some(value)) => index.triple = unquoted(&text[value]),
                        (_, value) => index.data_layout = value.map(|value| unquoted(&text[value])),
                    }
                }
                _ => {}
            }
        }
        let numbers = index.metadata.keys().filter_map(|name| number(&name[1..]));
        index.next_metadata = numbers.max().map_or(0, |highest| highest + 1);
        index
    }

    fn add_symbol(&mut self, text: &[u8], name: Option<Span>, span: Span) {
        let key = name.map(|name| Name::of(&text[name]).spelled("@"));
        self.symbols.extend(key.map(|key| (key, (span, OnceCell::new()))));
    }
}

/// The top-level statements, each with the lines that continue it.
fn entities(text: &[u8], statements: &Statements) -> Vec<Span> {
    const KEYWORDS: [&[u8]; 6] =
        [b"define", b"declare", b"attributes", b"target", b"source_filename", b"module"];
    let mut entities: Vec<Span> = Vec::new();
    for statement in statements.list.iter().filter(|statement| !statement.in_body) {
        let mut tokens = Lexer::new(text, statement.span, Mode::Ir);
        let first = tokens.next().map_or(&b""[..], |token| &text[token.span()]);
        let is_assigned = tokens
            .find(|token| token.kind != Kind::Space)
            .is_some_and(|it| it.kind == Kind::Equals);
        let starts = KEYWORDS.contains(&first) || is_assigned && !first.starts_with(b"\"");
        match entities.last_mut().filter(|_| !starts) {
            Some(last) => last.end = statement.span.end,
            None => entities.push(statement.span),
        }
    }
    entities
}

impl<'a> Module<'a> {
    /// The function, variable or alias called `name`, such as `@f`.
    pub fn symbol(&self, name: &[u8]) -> Option<&Symbol<'a>> {
        let symbols = &self.index().symbols;
        if !name.starts_with(b"@") {
            return None;
        }
        let (span, symbol) =
            symbols.get(name).or_else(|| symbols.get(&Name::of(name).spelled("@")))?;
        symbol.get_or_init(|| Symbol::read(self, *span)).as_ref()
    }

    pub(crate) fn function_header(&self, function: &Symbol) -> Option<FunctionHeader<'a>> {
        let tokens = Tokens::new(self.text, function.span, Mode::Ir);
        let name = tokens.outermost(1..tokens.len()).find(|&at| tokens.kind(at) == Kind::Global)?;
        let (start, after) = (tokens.type_start(name)?, tokens.skip(name + 1));
        let is_body = |&at: &usize| tokens.kind(at) == Kind::Open(Bracket::Curly);
        let end = tokens.outermost(after..tokens.len()).find(is_body).unwrap_or(tokens.len());
        let (mut result, mut function) = (Attributes::default(), Attributes::default());
        result.read(Some(self), &tokens, 1..start);
        function.read(Some(self), &tokens, after..end);
        Some(FunctionHeader { result, result_type: tokens.text_of(start..name), function })
    }

    /// The value that a variable starts with.
    pub(crate) fn initializer(&self, variable: &Symbol) -> Option<&'a [u8]> {
        if variable.kind != SymbolKind::Variable || !variable.is_definition {
            return None;
        }
        let tokens = Tokens::new(self.text, variable.span, Mode::Ir);
        let is_keyword = |&at: &usize| tokens.is_any(at, &["global", "constant"]);
        let start = tokens.type_end(tokens.outermost(2..tokens.len()).find(is_keyword)? + 1)?;
        Some(tokens.text_of(start..tokens.value_end(start)?))
    }

    pub(super) fn attribute_group(&self, name: &[u8]) -> Option<&Attributes<'a>> {
        let (span, group) = self.index().groups.get(name)?;
        Some(group.get_or_init(|| {
            let (tokens, mut group) =
                (Tokens::new(self.text, *span, Mode::Ir), Attributes::default());
            group.read(None, &tokens, tokens.inside(3).unwrap_or_default());
            group
        }))
    }
}
