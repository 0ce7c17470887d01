//! The checks that one call of FileCheck takes from a file.

use super::{Directive, FileCheckOptions, MatchStyle, Pattern, PatternError, Suffix};
use crate::syntax::{Span, find_bytes};
use crate::testfile::find_directives;

/// A directive, or a pattern of `--implicit-check-not`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScriptCheck<'a> {
    /// What its spans refer to: the check file, or the argument.
    pub text: &'a [u8],
    /// Its `prefix` is an index into [`FileCheckOptions::prefixes`].
    pub directive: Directive,
    /// From 1; none for `--implicit-check-not`.
    pub line: Option<usize>,
}

impl<'a> ScriptCheck<'a> {
    /// The prefix, as written.
    pub fn prefix(&self) -> &'a [u8] {
        &self.text[self.directive.name]
    }

    pub fn pattern(&self) -> Result<Pattern<'a>, PatternError> {
        let Directive { pattern: span, suffix, .. } = self.directive;
        let pattern = Pattern::read(self.text, span, self.directive.mode())?;
        Err(PatternError::Invalid(match suffix {
            Suffix::Empty if !span.is_empty() => "an `-EMPTY` has a pattern",
            _ if span.is_empty() && suffix != Suffix::Empty => "the pattern is empty",
            Suffix::Label if pattern.has_variables() => "a label has a variable",
            Suffix::Count if self.directive.count(self.text) == 0 => "a count is not positive",
            _ => return Ok(Pattern { line: self.line, ..pattern }),
        }))
    }

    /// How its pattern matches in a call that has `style`.
    pub fn style(&self, style: MatchStyle) -> MatchStyle {
        // FileCheck folds the blanks of a file, but not those of an argument.
        let strict_whitespace = style.strict_whitespace || self.line.is_none();
        MatchStyle { strict_whitespace, ..style.for_directive(&self.directive) }
    }
}

/// All the checks that one call of FileCheck applies.
#[derive(Clone, Debug)]
pub(crate) struct CheckScript<'a> {
    pub options: &'a FileCheckOptions,
    /// The directives in file order, and then the patterns of `--implicit-check-not`.
    pub checks: Vec<ScriptCheck<'a>>,
    /// Whether a directive has two suffixes, as in `CHECK-DAG-NOT`.
    has_double_suffix: bool,
}

impl<'a> CheckScript<'a> {
    /// Reads the check file `text`.
    pub fn read(text: &'a [u8], options: &'a FileCheckOptions) -> Self {
        let prefixes = options.prefixes();
        let position = |name: &[u8]| prefixes.iter().position(|&prefix| prefix == name);
        let mut has_double_suffix = false;
        let directives = find_directives(text, &options.comments(), |directive| {
            let name = &text[directive.name];
            let others: &[&str] = match directive.suffix {
                Suffix::Not => &["-DAG", "-NEXT", "-SAME", "-EMPTY"],
                Suffix::Plain | Suffix::Label | Suffix::Count => &[],
                _ => &["-NOT"],
            };
            let mut stems = others.iter().filter_map(|other| name.strip_suffix(other.as_bytes()));
            has_double_suffix |= position(name).is_none() && stems.any(|it| position(it).is_some());
            position(name)
        });
        let (mut line_ends, mut line) = (find_bytes(text, b'\n').peekable(), 1);
        let written = directives.into_iter().map(|mut directive| {
            while line_ends.next_if(|&end| end < directive.name.start).is_some() {
                line += 1;
            }
            if options.style.strict_whitespace && options.style.full_lines {
                directive.pattern = directive.untrimmed_pattern(text);
            }
            ScriptCheck { text, directive, line: Some(line) }
        });
        let implicit = options.implicit_nots.iter().map(|text| {
            let span = Span::new(0, text.trim_ascii_end().len());
            ScriptCheck { text, directive: Directive::unnamed(Suffix::Not, span), line: None }
        });
        Self { options, checks: written.chain(implicit).collect(), has_double_suffix }
    }

    /// How many of the checks stand in the file.
    pub fn written(&self) -> usize {
        self.checks.len() - self.options.implicit_nots.len()
    }

    /// What makes FileCheck reject the script before it reads its input, with the check at fault.
    pub fn validate(&self) -> Result<(), (Option<usize>, PatternError)> {
        let (options, written) = (self.options, &self.checks[..self.written()]);
        let mut is_used = vec![false; options.prefixes().len()];
        written.iter().for_each(|check| is_used[check.directive.prefix] = true);
        let lacks_prefix =
            written.is_empty() || (is_used.contains(&false) && !options.allows_unused_prefixes);
        let needs_none = options.check_prefixes.is_empty() && !options.implicit_nots.is_empty();
        if options.has_unknown_flag {
            return Err((
                None,
                PatternError::Unsure("FileCheck has a flag that is not known here"),
            ));
        } else if self.has_double_suffix {
            return Err((
                None,
                PatternError::Invalid("a directive combines `-NOT` with another suffix"),
            ));
        } else if lacks_prefix && !needs_none {
            return Err((None, PatternError::Invalid("a prefix has no check")));
        }
        let first = written.iter().position(|check| check.directive.is_ordered());
        if first.is_some_and(|first| written[first].directive.is_anchored()) {
            return Err((first, PatternError::Invalid("the first check has no line to follow")));
        }
        let mut numbered = self.checks.iter().enumerate();
        numbered.try_for_each(|(index, check)| {
            check.pattern().and_then(|pattern| pattern.compile()).map_err(|it| (Some(index), it))
        })
    }
}
