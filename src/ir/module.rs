//! A module: its text, and what its functions share.

use super::additions::{ModuleAdditions, NewMetadata};
use super::layout::DataLayout;
use super::symbols::SymbolIndex;
use super::{Fate, Function, Layout, Name, Renames, Runs, Type};
use crate::syntax::{Edits, Kind, Mode, Span, Statements, Tokens, contains};
use bumpalo::Bump;
use rustc_hash::FxHashMap;
use std::cell::{OnceCell, RefCell};

/// One module of a file. Each fact about it is read when it is first asked for.
pub struct Module<'a> {
    /// The whole file.
    pub(super) text: &'a [u8],
    pub(super) statements: &'a Statements,
    /// Holds the text that edits add, so that it lives as long as the file's.
    arena: Bump,
    index: OnceCell<SymbolIndex<'a>>,
    pub(super) data_layout: OnceCell<DataLayout>,
    pub(super) runs: OnceCell<Runs>,
    pub(super) is_layout_open: OnceCell<bool>,
    has_typed_pointers: OnceCell<bool>,
    pub(super) types: RefCell<FxHashMap<&'a [u8], Type<'a>>>,
    pub(super) layouts: RefCell<FxHashMap<&'a [u8], Option<Layout>>>,
    pub(super) new_metadata: RefCell<NewMetadata<'a>>,
    /// What the printed functions need.
    needs: RefCell<ModuleAdditions<'a>>,
    /// By the function that they name.
    block_references: OnceCell<FxHashMap<Vec<u8>, Vec<BlockReference>>>,
    /// What became of the names of printed functions whose blocks are named elsewhere.
    renames: RefCell<FxHashMap<Vec<u8>, Renames>>,
    /// Edits whose text holds a `blockaddress`, which wait until all blocks have their numbers.
    held_back: RefCell<Vec<(Span, Vec<u8>)>>,
}

/// A block's name in a `blockaddress` or a `uselistorder_bb`.
pub(super) struct BlockReference {
    pub block: Span,
    pub takes_address: bool,
}

impl<'a> Module<'a> {
    pub(crate) fn new(text: &'a [u8], statements: &'a Statements) -> Self {
        Self {
            text,
            statements,
            arena: Bump::new(),
            index: OnceCell::new(),
            data_layout: OnceCell::new(),
            runs: OnceCell::new(),
            is_layout_open: OnceCell::new(),
            has_typed_pointers: OnceCell::new(),
            types: RefCell::default(),
            layouts: RefCell::default(),
            new_metadata: RefCell::default(),
            needs: RefCell::default(),
            block_references: OnceCell::new(),
            renames: RefCell::default(),
            held_back: RefCell::default(),
        }
    }

    /// A copy of `text` that lives as long as the module, as a new [`Value::Constant`](super::Value) must.
    pub fn keep(&'a self, text: &[u8]) -> &'a [u8] {
        self.arena.alloc_slice_copy(text)
    }

    pub(super) fn index(&self) -> &SymbolIndex<'a> {
        self.index.get_or_init(|| SymbolIndex::new(self.text, self.statements))
    }

    /// Its target triple; empty if it names none.
    pub fn triple(&self) -> &'a [u8] {
        self.index().triple
    }

    /// Whether it writes `T*`, and never `ptr`.
    pub fn has_typed_pointers(&self) -> bool {
        *self.has_typed_pointers.get_or_init(|| self.has_token("*") && !self.has_token("ptr"))
    }

    /// Whether a module flag lets any instruction raise an exception.
    pub(crate) fn has_asynchronous_exceptions(&self) -> bool {
        let flags = self.metadata_items(b"!llvm.module.flags");
        flags.into_iter().any(|flag| contains(self.metadata(flag), "\"eh-asynch\""))
    }

    /// Whether this token stands anywhere in its code.
    pub(crate) fn has_token(&self, token: &str) -> bool {
        self.statements_with(token).any(|tokens| tokens.find_all(token).next().is_some())
    }

    /// The tokens of each statement whose text holds `needle`.
    pub(crate) fn statements_with(&self, needle: &str) -> impl Iterator<Item = Tokens<'a>> {
        let (text, finder) = (self.text, memchr::memmem::Finder::new(needle));
        let occurs = finder.find(&text[self.span()]).is_some();
        let spans = self.statements.list.iter().take_while(move |_| occurs).map(|it| it.span);
        spans
            .filter(move |&span| finder.find(&text[span]).is_some())
            .map(move |span| Tokens::new(text, span, Mode::Ir))
    }

    /// Reads the definition of the function called `name`, as the text has it.
    pub(crate) fn read_function(&'a self, name: &[u8]) -> Option<Function<'a>> {
        let (start, functions) = (self.symbol(name)?.span.start, &self.statements.functions);
        let found = functions.binary_search_by_key(&start, |function| function.start).ok()?;
        Function::parse(self, functions[found]).ok()
    }

    /// From its first statement to its last.
    fn span(&self) -> Span {
        let list = &self.statements.list;
        list.first()
            .zip(list.last())
            .map_or(Span::default(), |(first, last)| Span::new(first.span.start, last.span.end))
    }

    /// Where the blocks of the function called `name` are named outside its instructions' operands.
    pub(super) fn block_references(&self, name: &[u8]) -> &[BlockReference] {
        let all = self.block_references.get_or_init(|| {
            let mut all: FxHashMap<_, Vec<_>> = FxHashMap::default();
            let statements = self.statements_with("blockaddress");
            for tokens in statements.chain(self.statements_with("uselistorder_bb")) {
                for (function, reference) in block_references(&tokens) {
                    all.entry(function).or_default().push(reference);
                }
            }
            all
        });
        let found = (!all.is_empty()).then(|| all.get(&Name::of(name).spelled("@")));
        found.flatten().map_or(&[], Vec::as_slice)
    }

    pub(super) fn note_printed(&self, function: &Function<'a>, renames: &Renames) {
        self.needs.borrow_mut().include(&function.needs);
        if !self.block_references(function.name).is_empty() {
            self.renames.borrow_mut().insert(Name::of(function.name).spelled("@"), renames.clone());
        }
    }

    /// Puts printed text in place of `span`, now or when the module is finished.
    pub(super) fn write(&self, edits: &mut Edits, span: Span, text: &[u8]) {
        match contains(text, "blockaddress") {
            true => self.held_back.borrow_mut().push((span, text.to_vec())),
            false => edits.replace(span, text),
        }
    }

    /// Adds the edits that follow from those of its printed functions. Call it once, after the last.
    pub(crate) fn finish(&self, edits: &mut Edits) {
        self.needs.take().print(self, edits);
        let renames = self.renames.take();
        let follow = |text: &[u8], function: &[u8], block: Span, edits: &mut Edits| {
            let fate = renames.get(function).and_then(|renames| renames.get(&text[block]));
            if let Some(Fate::Renumbered(number)) = fate {
                edits.replace(block, format!("%{number}"));
            }
        };
        for (span, text) in self.held_back.take() {
            let (whole, mut inner) = (Span::new(0, text.len()), Edits::new());
            for (function, reference) in block_references(&Tokens::of(&text)) {
                follow(&text, &function, reference.block, &mut inner);
            }
            edits.replace(span, inner.render(&text, whole));
        }
        for function in renames.keys() {
            for reference in self.block_references(function) {
                follow(self.text, function, reference.block, edits);
            }
        }
    }
}

/// The references among `tokens`, each with its function's name as LLVM prints it.
fn block_references(tokens: &Tokens) -> Vec<(Vec<u8>, BlockReference)> {
    let reference = |keyword: usize| {
        let (function, takes_address) = match tokens.text(keyword) {
            b"blockaddress" => (keyword + 2, true),
            b"uselistorder_bb" => (keyword + 1, false),
            _ => return None,
        };
        (tokens.kind(function) == Kind::Global && tokens.kind(function + 2) == Kind::Local).then(
            || {
                let reference = BlockReference { block: tokens.span(function + 2), takes_address };
                (Name::of(tokens.text(function)).spelled("@"), reference)
            },
        )
    };
    (0..tokens.len()).filter_map(reference).collect()
}
