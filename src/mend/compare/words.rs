//! Turns the tokens of one section into words that can be compared.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::addresses::{Address, Term};
use super::language::Language;
use super::leeway::without_source_position;
use super::listing::{Class, LineRole, Strictness, Word, bare, hash};
use super::no_ops::{self, NoOp};
use super::tables::{Tables, is_numbered};
use crate::ir::Module;
use crate::syntax::{Kind, Tokens, contains, number};

/// What all sections of an output share.
pub(super) struct OutputContext<'a> {
    tables: &'a Tables<'a>,
    /// Knows the sizes of types, if the output is a module.
    module: Option<&'a Module<'a>>,
    strictness: Strictness,
    /// The globals whose address is never null.
    present: FxHashSet<&'a [u8]>,
}

impl<'a> OutputContext<'a> {
    pub fn new(
        lines: &[Tokens<'a>],
        tables: &'a Tables<'a>,
        module: Option<&'a Module<'a>>,
        strictness: Strictness,
    ) -> Self {
        let may_be_null = |line: &Tokens| {
            (0..line.len()).any(|index| line.is_any(index, &["extern_weak", "!absolute_symbol"]))
        };
        let globals =
            lines.iter().filter(|line| line.kind(0) == Kind::Global && !may_be_null(line));
        Self { tables, module, strictness, present: globals.map(|line| line.text(0)).collect() }
    }

    /// Whether a token says nothing that the rest of its line does not.
    fn is_redundant(&self, line: &Tokens, index: usize) -> bool {
        match line.kind(index) {
            _ if self.strictness == Strictness::Rewrite => false,
            // The length of a string, which may hold the test's path.
            Kind::Number => line.text(index + 4).starts_with(b"c\""),
            // LLVM notes this of a global, and did not of a constant GEP into it.
            Kind::Word if line.is(index, "nonnull") => {
                let operand = index + if line.is(index + 1, "dereferenceable") { 5 } else { 1 };
                let before = index.wrapping_sub(1);
                self.strictness == Strictness::OutputAcrossPointers
                    && line.is(before.wrapping_sub(usize::from(line.is(before, "noundef"))), "ptr")
                    && self.present.contains(line.text(operand))
            }
            _ => false,
        }
    }
}

pub(super) struct SectionReader<'a> {
    context: &'a OutputContext<'a>,
    language: Language,
    /// Arguments, results and blocks, without `%`, each with whether it is a block.
    defined: FxHashMap<&'a [u8], bool>,
    /// Where those names are given, by their offsets.
    results: FxHashSet<usize>,
    /// Each no-op's operand, by the no-op's name.
    operands: FxHashMap<&'a [u8], TokenRun<'a>>,
}

/// Some tokens of a line.
type TokenRun<'a> = (&'a Tokens<'a>, Range<usize>);

type Names<T> = FxHashMap<Vec<u8>, T>;

impl<'a> SectionReader<'a> {
    pub fn new(
        context: &'a OutputContext<'a>,
        language: Language,
        lines: &'a [Tokens<'a>],
    ) -> Self {
        let (defined, results, operands) = Default::default();
        let mut scope = Self { context, language, defined, results, operands };
        for (line, definitions) in lines.iter().zip(language.definitions(lines)) {
            for index in definitions {
                let is_block = match language {
                    Language::Mlir => index == 0 && line.text(0).starts_with(b"%bb"),
                    _ => line.kind(index) == Kind::Label,
                };
                scope.defined.insert(bare(line.text(index)), is_block);
                scope.results.insert(line.span(index).start);
            }
            if let Some((result, operand)) = scope.no_op(line) {
                let known = scope.operands.get(line.text_of(operand.clone())).cloned();
                scope.operands.insert(line.text(result), known.unwrap_or((line, operand)));
            }
        }
        scope
    }

    pub fn into_names(self) -> (Names<bool>, Names<Vec<u8>>) {
        let no_ops = self.operands.keys().filter_map(|&name| {
            let (line, operand) = self.operand_of(name)?;
            Some((name.to_vec(), line.text_of(operand).to_vec()))
        });
        let values = self.defined.iter().map(|(name, &is_block)| (name.to_vec(), is_block));
        (values.collect(), no_ops.collect())
    }

    pub fn line(&self, line: &'a Tokens<'a>) -> (Vec<Word>, LineRole) {
        let role = match self.no_op(line) {
            Some(_) => LineRole::NoOp,
            None if line.is_empty() => LineRole::Blank,
            None => LineRole::Essential,
        };
        let mut words = Vec::with_capacity(line.len());
        self.spell(line, 0..line.len(), true, &mut words);
        (words, role)
    }

    /// Appends the words of some tokens.
    fn spell(&self, line: &'a Tokens<'a>, run: Range<usize>, follows: bool, words: &mut Vec<Word>) {
        let (mut index, mut pending) = (run.start, None);
        while index < run.end {
            if let Some(address) =
                pending.take_if(|next: &mut Address| next.operands.start == index)
            {
                let span = line.span_of(address.operands.clone());
                for term in address.terms {
                    match term {
                        Term::Tokens(run) => self.spell(line, run, follows, words),
                        Term::Bytes(key) => {
                            words.push(Word { span, kind: Kind::Number, class: Class::Plain, key });
                        }
                    }
                }
                index = address.operands.end;
                continue;
            }
            let is_use = follows
                && line.kind(index) == Kind::Local
                && !self.is_type(line, index)
                && !line.is(index + 1, "=");
            match is_use.then(|| self.operand_of(line.text(index))).flatten() {
                Some((source, operand)) => self.spell(source, operand, false, words),
                None if self.context.is_redundant(line, index) => {}
                None => words.push(self.word(line, index)),
            }
            let is_sized = line.is(index, "getelementptr")
                || line.is(index, "alloca")
                    && self.context.strictness == Strictness::OutputAcrossPointers;
            if let Some(module) = self.context.module.filter(|_| is_sized) {
                pending = Address::read(module, line, index).or(pending);
            }
            index += 1;
        }
    }

    /// The value that a name stands for, if it is a no-op's.
    fn operand_of(&self, name: &[u8]) -> Option<TokenRun<'a>> {
        // An operand may be a no-op further down, and in dead code they may go round in a circle.
        let next =
            |(source, operand): &TokenRun| self.operands.get(source.text_of(operand.clone()));
        std::iter::successors(self.operands.get(name), |run| next(run))
            .take(self.operands.len())
            .last()
            .cloned()
    }

    fn word(&self, line: &Tokens, index: usize) -> Word {
        let (text, kind, before) = (line.text(index), line.kind(index), index.wrapping_sub(1));
        let OutputContext { tables, strictness, .. } = self.context;
        let is_exact = *strictness == Strictness::Rewrite;
        let is_level = |index| line.is_any(index, &["error:", "warning:", "note:", "remark:"]);
        let is_place = || kind == Kind::Label && number(bare(text)).is_some();
        let (class, key) = match kind {
            _ if self.results.contains(&line.span(index).start) => {
                (Class::Result, hash(bare(text)))
            }
            Kind::Local if self.language == Language::Mlir => (Class::Value, hash(bare(text))),
            // The `#1` of `%x#1` is no alias, and neither is the name of a dialect's attribute or type.
            Kind::Hash | Kind::Metadata if self.language == Language::Mlir => {
                match tables.meaning(text) {
                    Some(meaning) => (Class::Numbered, meaning),
                    None => (Class::Plain, hash(text)),
                }
            }
            // As in `loc("a.mlir":3:7)`.
            Kind::Label if is_place() && line.is(index.wrapping_sub(3), "loc") => (Class::Line, 0),
            Kind::Word if self.language == Language::Assembly && self.is_defined(text) => {
                (Class::Value, hash(text))
            }
            _ if self.language == Language::Assembly => {
                let is_register = index > 0 && looks_like_a_register(text);
                (if is_register { Class::Register } else { Class::Plain }, hash(text))
            }
            // Without pointees, fewer types are printed, and their numbers shift.
            Kind::Local if self.is_type(line, index) && *strictness != Strictness::Output => {
                (Class::Plain, tables.meaning(text).unwrap_or_default())
            }
            Kind::Local if self.is_type(line, index) => (Class::Plain, hash(text)),
            Kind::Local if line.is(index.wrapping_sub(4), "blockaddress") => {
                (Class::BlockAddress, hash(bare(text)))
            }
            Kind::Local if self.is_defined(bare(text)) || number(bare(text)).is_some() => {
                (Class::Value, hash(bare(text)))
            }
            Kind::Local if text.starts_with(b"%ir.") || text.starts_with(b"%ir-block.") => {
                (Class::IrName, hash(text))
            }
            Kind::Global if is_exact => (Class::Plain, hash(text)),
            Kind::Metadata | Kind::Hash | Kind::Global if is_numbered(text) => {
                (Class::Numbered, tables.meaning(text).unwrap_or_else(|| hash(text)))
            }
            _ if is_exact => (Class::Plain, hash(text)),
            Kind::Number if line.is_any(before, &["line:", "scopeLine:"]) => (Class::Line, 0),
            Kind::Label if is_place() && is_level(index + 2) => (Class::Line, 0),
            Kind::Label if is_place() && is_level(index + 1) => (Class::Column, 0),
            _ if contains(text, "__omp_offloading_") => {
                (Class::Line, hash(without_source_position(text)))
            }
            _ => (Class::Plain, hash(text)),
        };
        Word { span: line.span(index), kind, class, key }
    }

    fn is_defined(&self, name: &[u8]) -> bool {
        self.defined.contains_key(name)
    }

    /// Types and values share the sigil, and numbered ones even their names.
    fn is_type(&self, line: &Tokens, index: usize) -> bool {
        const BEFORE_A_TYPE: &[&str] = &[
            "alloca",
            "inalloca",
            "load",
            "volatile",
            "getelementptr",
            "inbounds",
            "nuw",
            "x",
            "to",
            "landingpad",
            "phi",
            "(",
            "{",
        ];
        let name = line.text(index);
        self.context.tables.meaning(name).is_some()
            && (!self.is_defined(bare(name))
                || line.is_any(index.wrapping_sub(1), BEFORE_A_TYPE)
                || matches!(line.kind(index + 1), Kind::Local | Kind::Global)
                || line.is_any(index + 1, &["undef", "poison", "zeroinitializer", "{", "}"]))
    }

    fn no_op(&self, line: &Tokens) -> Option<NoOp> {
        match self.context.strictness {
            Strictness::Output => None,
            strictness => no_ops::cast_or_gep(line, strictness != Strictness::Rewrite),
        }
    }
}

/// `%rax`, `$r4`, `x8` or `v0.4s`, whatever the target.
fn looks_like_a_register(word: &[u8]) -> bool {
    let letters = word.iter().take_while(|byte| byte.is_ascii_lowercase()).count();
    let digits = word[letters..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    matches!(word, [b'%' | b'$', b'a'..=b'z', ..]) && !word.starts_with(b"%bb.")
        || (1..=3).contains(&letters)
            && digits > 0
            && matches!(word[letters + digits..], [] | [b'.', ..])
}
