//! Reads two modules, and judges each function that both define.

use super::judge::Judge;
use super::lower::{LoweringError, lower};
use super::{Behaviour, FunctionVerdict};
use crate::ir::{Function, Module, Name, ParseError};
use crate::syntax::{Kind, Mode, Span, Statements, Tokens, contains};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

/// A longer definition is not even parsed.
const MOST_BYTES: usize = 4 << 20;

/// What LLVM would reject in one of the two modules.
#[derive(Debug)]
pub(crate) struct InvalidModule {
    pub is_old: bool,
    pub line: usize,
    pub message: String,
}

/// A module's text, cut into statements.
pub(crate) struct ModuleText<'a> {
    pub text: &'a [u8],
    statements: Statements,
    is_old: bool,
}

impl<'a> ModuleText<'a> {
    pub fn new(text: &'a [u8], is_old: bool) -> Self {
        let start = if text.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 };
        Self { text, statements: Statements::new(text, Span::new(start, text.len())), is_old }
    }

    fn invalid(&self, offset: usize, message: String) -> InvalidModule {
        let line = memchr::memchr_iter(b'\n', &self.text[..offset]).count() + 1;
        InvalidModule { is_old: self.is_old, line, message }
    }

    pub(super) fn module(&self) -> Module<'_> {
        Module::new(self.text, &self.statements)
    }

    /// Labels and debug records do not count.
    pub(super) fn instruction_count(&self, function: Span) -> usize {
        let statements = self
            .statements
            .starting_at(function.start)
            .iter()
            .take_while(|it| it.span.end < function.end);
        let lines = statements.filter(|statement| statement.in_body).map(|it| &self.text[it.span]);
        lines
            .filter(|line| {
                !line.ends_with(b":") && !line.starts_with(b"#dbg") && !contains(line, "@llvm.dbg.")
            })
            .count()
    }

    /// The name and the place of each definition.
    pub fn definitions(&self) -> impl Iterator<Item = (&'a [u8], Span)> {
        self.statements.functions.iter().filter_map(|&span| {
            let header = Tokens::new(self.text, self.statements.around(span.start)?, Mode::Ir);
            let name = (0..header.len()).find(|&at| header.kind(at) == Kind::Global)?;
            Some((header.text(name), span))
        })
    }

    /// Fails if something outside the functions is no IR, or a function is never closed.
    pub fn check(&self) -> Result<(), InvalidModule> {
        const KEYWORDS: &[&str] = &[
            "define",
            "declare",
            "attributes",
            "target",
            "module",
            "source_filename",
            "uselistorder",
            "uselistorder_bb",
            "deplibs",
        ];
        if let Some(offset) = self.statements.too_deep {
            return Err(self.invalid(offset, "brackets are nested too deep".to_owned()));
        }
        let mut has_started = false;
        for statement in self.statements.list.iter().filter(|statement| !statement.in_body) {
            let (start, tokens) =
                (statement.span.start, Tokens::new(self.text, statement.span, Mode::Ir));
            let is_in_function = self.statements.function_around(start).is_some();
            // An entity may go on in the next line, if that is indented or starts with its attributes.
            let goes_on =
                has_started && (self.text[start - 1] != b'\n' || tokens.kind(0) != Kind::Word);
            let is_assignment =
                tokens.kind(0) != Kind::Word && tokens.kind(1) == Kind::Equals || tokens.is(0, "^");
            if tokens.is(0, "define") && !is_in_function {
                return Err(self.invalid(start, "this function is never closed".to_owned()));
            } else if !(is_in_function
                || goes_on
                || is_assignment
                || tokens.is_empty()
                || tokens.is_any(0, KEYWORDS))
            {
                return Err(self.invalid(
                    start,
                    format!("`{}` was not expected here", tokens.text(0).escape_ascii()),
                ));
            }
            has_started = true;
        }
        Ok(())
    }
}

/// The name of a function as LLVM prints it, without the `@`.
pub(crate) fn plain_name(written: &[u8]) -> String {
    match Name::of(written) {
        Name::Number(number) => number.to_string(),
        name => String::from_utf8_lossy(name.text()).into_owned(),
    }
}

/// Two modules that are ready for their functions to be judged.
pub(super) struct ModulePair<'a> {
    pub texts: [&'a ModuleText<'a>; 2],
    pub modules: [&'a Module<'a>; 2],
}

impl ModulePair<'_> {
    /// Judges the function called `name`, whose definitions stand at `spans`.
    pub fn judge(
        &self,
        name: &[u8],
        spans: [Span; 2],
        judge: &Judge,
        questions: &Cell<usize>,
    ) -> Result<FunctionVerdict, InvalidModule> {
        // A fault of ours on one function must not cost the others their verdicts.
        let judged =
            panic::catch_unwind(AssertUnwindSafe(|| self.try_to_judge(spans, judge, questions)));
        let failed =
            (0, LoweringError::Unsupported("irmigrate has failed on it; please report that"));
        let verdict = match judged.unwrap_or(Err(failed)) {
            Ok(verdict) => verdict,
            Err((side, LoweringError::Invalid(offset, message))) => {
                return Err(self.texts[side].invalid(offset, message));
            }
            Err(_) if self.texts[0].text == self.texts[1].text => {
                FunctionVerdict::of(Behaviour::Same)
            }
            Err((_, LoweringError::Unsupported(reason))) => {
                FunctionVerdict::unknown(reason.to_owned())
            }
        };
        Ok(FunctionVerdict { name: plain_name(name), ..verdict })
    }

    /// An error comes with the side that it is on.
    fn try_to_judge(
        &self,
        spans: [Span; 2],
        judge: &Judge,
        questions: &Cell<usize>,
    ) -> Result<FunctionVerdict, (usize, LoweringError)> {
        let parse = |side: usize| match spans[side].len() > MOST_BYTES {
            true => Err((side, LoweringError::Unsupported("it is too large"))),
            false => Function::parse(self.modules[side], spans[side]).map_err(
                |ParseError { offset, message }| (side, LoweringError::Invalid(offset, message)),
            ),
        };
        let parsed = [parse(0)?, parse(1)?];
        let lower_both = |vscale| {
            let one = |side: usize| {
                lower(&parsed[side], self.modules[1 - side], vscale).map_err(|error| (side, error))
            };
            Ok::<_, (usize, LoweringError)>([one(0)?, one(1)?])
        };
        let functions = lower_both(None)?;
        let is_scalable =
            (0..2).any(|side| contains(&self.texts[side].text[spans[side]], "<vscale"));
        let least = functions[0].vscale_range.map_or(1, |range| range[0]);
        let runnable = is_scalable.then(|| lower_both(Some(least)).ok()).flatten();
        let runnable = runnable.as_ref().unwrap_or(&functions).each_ref();
        Ok(judge.functions(functions.each_ref(), runnable, questions))
    }
}

impl Judge<'_> {
    /// The verdict on each function that both modules define, in the old one's order.
    pub fn modules(&self, texts: [&ModuleText; 2]) -> Result<Vec<FunctionVerdict>, InvalidModule> {
        let places: FxHashMap<_, _> =
            texts[1].definitions().map(|(name, span)| (Name::of(name), span)).collect();
        let with_both = |(name, span)| Some((name, [span, *places.get(&Name::of(name))?]));
        let functions: Vec<_> = texts[0].definitions().filter_map(with_both).collect();
        // Each share reads the modules' symbols anew, so there are only a few for each thread.
        let share = functions.len().div_ceil(4 * rayon::current_num_threads()).max(1);
        let judge_share = |functions: &[(&[u8], [Span; 2])]| {
            let modules = texts.map(ModuleText::module);
            let pair = ModulePair { texts, modules: modules.each_ref() };
            let judge = |&(name, spans)| pair.judge(name, spans, self, &Cell::new(usize::MAX));
            functions.iter().map(judge).collect::<Vec<_>>()
        };
        functions
            .par_chunks(share)
            .flat_map_iter(judge_share)
            .collect::<Vec<_>>()
            .into_iter()
            .collect()
    }
}
