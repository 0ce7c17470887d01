//! Finds one pattern in a text.
//!
//! POSIX wants the leftmost match, of those the longest, and of those the one in which each part
//! in turn takes the most. No regex crate gives that for groups, nor a variable that is used on
//! the line that defines it. So the crate tells where each regex can end, and this picks the ends.

use super::input::canonical;
use super::{Input, Regex, VariableValue, Variables};
use crate::checks::numeric::NumberFormat;
use crate::checks::{MatchStyle, PartKind, Pattern, PatternError};
use crate::syntax::{Span, find};
use memchr::memrchr;
use rustc_hash::FxHashSet;
use std::borrow::Cow;
use std::rc::Rc;

/// A search gives up after this many steps, and [`STEPS_PER_BYTE`] more for each byte of its text.
const LEAST_STEPS: usize = 1 << 24;
const STEPS_PER_BYTE: usize = 64;

/// Where a pattern matched.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Found {
    pub span: Span,
    /// What each of [`Pattern::parts`] took.
    pub parts: Vec<Span>,
    /// The variables that it defines, with their values.
    pub values: Vec<(Vec<u8>, VariableValue)>,
}

impl Found {
    /// The same, with the spans that it has in the text that `input` was made of.
    pub(super) fn in_original(self, input: &Input) -> Self {
        let parts = self.parts.into_iter().map(|part| input.original(part)).collect();
        Self { span: input.original(self.span), parts, ..self }
    }
}

/// A part of a pattern, with its variables put in.
enum SearchPart<'a> {
    Text(Cow<'a, [u8]>),
    Regex(Rc<Regex>),
    /// The same text as the step with this index took.
    Echo(usize),
}

impl Pattern<'_> {
    /// The first match in `text`, which is as a program printed it.
    pub(crate) fn find(
        &self,
        text: &[u8],
        variables: &Variables,
        style: MatchStyle,
    ) -> Result<Option<Found>, PatternError> {
        let input = Input::new(text, style);
        let found = self.search(&input, Span::new(0, input.text().len()), variables, style)?;
        Ok(found.map(|found| found.in_original(&input)))
    }

    /// The first match in `range`, whose ends count as those of a line. All spans refer to [`Input::text`].
    pub(crate) fn search(
        &self,
        input: &Input,
        range: Span,
        variables: &Variables,
        style: MatchStyle,
    ) -> Result<Option<Found>, PatternError> {
        let (steps, formats) = self.steps(variables, style)?;
        // Of variables that are all empty, FileCheck makes an empty regex, which matches nothing.
        if !self.parts.is_empty()
            && steps.iter().all(|it| matches!(it, SearchPart::Text(text) if text.is_empty()))
        {
            return Ok(None);
        }
        let Some(taken) = Search::new(&steps, &input.text()[range], style).first()? else {
            return Ok(None);
        };
        let moved = |span: Span| Span::new(range.start + span.start, range.start + span.end);
        let span = moved(Span::new(taken[0].start, taken[taken.len() - 1].end));
        let own = taken.into_iter().skip(style.full_lines.into()).take(self.parts.len());
        let parts: Vec<_> = own.map(moved).collect();
        let (mut formats, mut values) = (formats.into_iter(), Vec::new());
        for (part, &span) in self.parts.iter().zip(&parts) {
            let format = matches!(part.kind, PartKind::Numeric(_)).then(|| formats.next());
            let (Some(name), written) = (part.defined(), &input.text()[span]) else { continue };
            let value = match format.flatten() {
                Some(format) => VariableValue::Number(format.read(written)?, format),
                None => VariableValue::Text(written.to_vec()),
            };
            values.push((self.text[name].to_vec(), value));
        }
        Ok(Some(Found { span, parts, values }))
    }

    /// Whether its regexes are valid.
    pub(crate) fn compile(&self) -> Result<(), PatternError> {
        self.parts.iter().try_for_each(|part| match part.kind {
            PartKind::Regex(regex) if regex.is_empty() => {
                Err(PatternError::Invalid("a regex is empty"))
            }
            PartKind::Regex(regex) | PartKind::Definition { regex, .. } => {
                Regex::new(&self.text[regex], false).map(drop)
            }
            _ => Ok(()),
        })
    }

    /// At least one step, and the format of each numeric part.
    fn steps<'s>(
        &'s self,
        variables: &'s Variables,
        style: MatchStyle,
    ) -> Result<(Vec<SearchPart<'s>>, Vec<NumberFormat>), PatternError> {
        let compiled = |posix: &[u8]| Regex::new(posix, style.ignore_case).map(SearchPart::Regex);
        let margins: [&[u8]; 2] =
            if style.strict_whitespace { [b"^", b"$"] } else { [b"^ *", b" *$"] };
        let (mut steps, mut formats) = (Vec::with_capacity(self.parts.len() + 2), Vec::new());
        if style.full_lines {
            steps.push(compiled(margins[0])?);
        }
        // The step that last defined each name.
        let mut defined = rustc_hash::FxHashMap::default();
        for part in &self.parts {
            let step = match &part.kind {
                PartKind::Literal => SearchPart::Text(canonical(&self.text[part.span], style)),
                PartKind::Regex(regex) | PartKind::Definition { regex, .. } => {
                    compiled(&canonical(&self.text[*regex], style))?
                }
                PartKind::Use(name) => match defined.get(&self.text[*name]) {
                    Some(&step) => SearchPart::Echo(step),
                    None if variables.takes_anything_for(&self.text[*name]) => compiled(b".+")?,
                    None => SearchPart::Text(variables.text(&self.text[*name])?.into()),
                },
                PartKind::Numeric(numeric) => {
                    let (value, format) = numeric.evaluate(|name| match &self.text[name] {
                        // If an earlier line gave it a value, that is the one that it has here.
                        name if defined.contains_key(name) && variables.get(name).is_none() => Err(
                            PatternError::Invalid("a number is used on the line that defines it"),
                        ),
                        b"@LINE" if let Some(line) = self.line => {
                            Ok((line as i128, NumberFormat::UNSIGNED))
                        }
                        name => variables.number(name),
                    })?;
                    formats.push(format);
                    match value {
                        Some(value) => SearchPart::Text(format.write(value)?.into()),
                        None => compiled(&format.regex())?,
                    }
                }
            };
            defined.extend(part.defined().map(|name| (&self.text[name], steps.len())));
            steps.push(step);
        }
        if style.full_lines {
            steps.push(compiled(margins[1])?);
        } else if steps.is_empty() {
            steps.push(SearchPart::Text(Cow::default()));
        }
        Ok((steps, formats))
    }
}

struct Search<'a> {
    steps: &'a [SearchPart<'a>],
    text: &'a [u8],
    ignore_case: bool,
    /// From this step on, what matches does not depend on what earlier steps took.
    first_independent: usize,
    /// The independent steps that were tried, each with its place. A second try would find no more.
    tried: FxHashSet<(usize, usize)>,
    /// The ways not yet followed: a step, and what it could take.
    pending: Vec<(usize, Span)>,
    steps_left: usize,
}

impl<'a> Search<'a> {
    fn new(steps: &'a [SearchPart<'a>], text: &'a [u8], style: MatchStyle) -> Self {
        let last_echo = steps.iter().rposition(|step| matches!(step, SearchPart::Echo(_)));
        Self {
            steps,
            text,
            ignore_case: style.ignore_case,
            first_independent: last_echo.unwrap_or(0) + 1,
            tried: FxHashSet::default(),
            pending: Vec::new(),
            steps_left: LEAST_STEPS + STEPS_PER_BYTE * text.len(),
        }
    }

    /// What each step takes in the leftmost match. Only lines that hold its longest text are tried.
    fn first(&mut self) -> Result<Option<Vec<Span>>, PatternError> {
        let texts = self.steps.iter().filter_map(|step| match step {
            SearchPart::Text(text) if !self.ignore_case => Some(&text[..]),
            _ => None,
        });
        let landmark = texts.max_by_key(|text| text.len()).unwrap_or_default();
        let spans_lines = self.steps.iter().any(|step| match step {
            SearchPart::Text(text) => text.contains(&b'\n'),
            SearchPart::Regex(regex) => regex.spans_lines,
            SearchPart::Echo(_) => false,
        });
        let leads = matches!(&self.steps[0], SearchPart::Text(text) if **text == *landmark);
        let mut from = 0;
        while let Some(distance) = self.text.get(from..).and_then(|rest| find(rest, landmark)) {
            let hit = from + distance;
            if leads {
                from = hit;
            } else if !spans_lines && let Some(end) = memrchr(b'\n', &self.text[from..hit]) {
                from += end + 1;
                self.tried.clear();
            }
            for start in from..=hit {
                if let Some(taken) = self.longest_from(start)? {
                    return Ok(Some(taken));
                }
            }
            from = hit + 1;
        }
        Ok(None)
    }

    fn longest_from(&mut self, start: usize) -> Result<Option<Vec<Span>>, PatternError> {
        let (mut taken, mut best) = (Vec::new(), None::<Vec<Span>>);
        self.offer(&taken, start)?;
        while let Some((step, span)) = self.pending.pop() {
            taken.truncate(step);
            taken.push(span);
            if taken.len() < self.steps.len() {
                self.offer(&taken, span.end)?;
            } else if best.as_ref().is_none_or(|best| best[step].end < span.end) {
                best = Some(taken.clone());
            }
        }
        Ok(best)
    }

    /// Notes each way in which the step after `taken` can match at `start`, the longest last.
    fn offer(&mut self, taken: &[Span], start: usize) -> Result<(), PatternError> {
        let (index, text, ignore_case) = (taken.len(), self.text, self.ignore_case);
        let stands_at = |offset: usize, wanted: &[u8]| match text[offset..].get(..wanted.len()) {
            Some(there) if ignore_case => there.eq_ignore_ascii_case(wanted),
            there => there == Some(wanted),
        };
        let wanted = match &self.steps[index] {
            SearchPart::Text(wanted) => wanted,
            SearchPart::Echo(step) => &text[taken[*step]],
            SearchPart::Regex(_)
                if index >= self.first_independent && !self.tried.insert((index, start)) =>
            {
                return Ok(());
            }
            SearchPart::Regex(regex) => {
                let next = match self.steps.get(index + 1) {
                    Some(SearchPart::Text(next)) => &next[..],
                    _ => b"",
                };
                let read = regex.each_end(text, start, |end| {
                    if stands_at(end, next) {
                        self.pending.push((index, Span::new(start, end)));
                    }
                })?;
                let left = self.steps_left.checked_sub(read + 1);
                self.steps_left =
                    left.ok_or(PatternError::Unsure("a pattern takes too long to match"))?;
                return Ok(());
            }
        };
        if stands_at(start, wanted) {
            self.pending.push((index, Span::new(start, start + wanted.len())));
        }
        Ok(())
    }
}
