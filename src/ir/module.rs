//! A module: its text, and what its functions share.

use super::{Fate, Name, Renames};
use crate::syntax::{Edits, Kind, Mode, Span, Statements, Tokens, contains};
use rustc_hash::FxHashMap;
use std::cell::{OnceCell, RefCell};

/// One module of a file. Each fact about it is read when it is first asked for.
pub struct Module<'a> {
    /// The whole file.
    pub(super) text: &'a [u8],
    statements: &'a Statements,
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
            block_references: OnceCell::new(),
            renames: RefCell::default(),
            held_back: RefCell::default(),
        }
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
            let has_one = |span: Span| {
                ["blockaddress", "uselistorder_bb"]
                    .iter()
                    .any(|word| contains(&self.text[span], word))
            };
            if has_one(self.span()) {
                let spans = self.statements.list.iter().map(|statement| statement.span);
                for span in spans.filter(|&span| has_one(span)) {
                    for (function, reference) in block_references(self.text, span) {
                        all.entry(function).or_default().push(reference);
                    }
                }
            }
            all
        });
        let found = (!all.is_empty()).then(|| all.get(&Name::of(name).spelled("@")));
        found.flatten().map_or(&[], Vec::as_slice)
    }

    pub(super) fn note_renames(&self, function: &[u8], renames: &Renames) {
        if !self.block_references(function).is_empty() {
            self.renames.borrow_mut().insert(Name::of(function).spelled("@"), renames.clone());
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
        let renames = self.renames.take();
        let follow = |text: &[u8], function: &[u8], block: Span, edits: &mut Edits| {
            let fate = renames.get(function).and_then(|renames| renames.get(&text[block]));
            if let Some(Fate::Renumbered(number)) = fate {
                edits.replace(block, format!("%{number}"));
            }
        };
        for (span, text) in self.held_back.take() {
            let (whole, mut inner) = (Span::new(0, text.len()), Edits::new());
            for (function, reference) in block_references(&text, whole) {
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

/// The references in `span`, each with its function's name as LLVM prints it.
fn block_references(text: &[u8], span: Span) -> Vec<(Vec<u8>, BlockReference)> {
    let tokens = Tokens::new(text, span, Mode::Ir);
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
