//! Refuses a rewrite that would leave a `-NOT` watching less than it did.

use bstr::ByteSlice;

use super::{Entry, Obstacle, Source, Step, Target, Walk, literal_text};
use crate::checks::{Check, Pattern, Suffix};
use crate::syntax::{Span, is_name_byte};

impl Walk<'_> {
    /// A `-NOT` that spells out a value's name would be left watching another value.
    pub(super) fn refuse_to_blind(&self, check: &Check, pattern: &Pattern) -> Result<(), Obstacle> {
        let line = self.comparison.origin(self.comparison.new.line_of(self.cursor));
        let literal = literal_text(pattern);
        let mut names = literal.find_iter("%").map(|at| {
            &literal
                [at..=at + literal[at + 1..].iter().take_while(|&&byte| is_name_byte(byte)).count()]
        });
        // The migration renumbers the values that it knows of, also in a `-NOT`.
        let is_original = || self.original_nots.contains(&&check.text[check.directive.pattern]);
        match line {
            Some(line)
                if is_original()
                    && names.any(|name| {
                        self.comparison.counterpart(line, name).is_some_and(|new| new != name)
                    }) =>
            {
                Err(Obstacle::at(check, "this `-NOT` names a value that has another name now"))
            }
            _ => Ok(()),
        }
    }

    /// A `-NOT` does not look at what the checks around it match, so those must not take in what it forbids.
    pub(super) fn refuse_to_hide(
        &self,
        entry: &Entry,
        range: Span,
        source: Option<&Source>,
    ) -> Result<(), Obstacle> {
        let is_not = |step: &&Step| step.suffix() == Suffix::Not;
        let (earlier, later) = (&self.steps[..entry.place.0], &self.steps[entry.place.0 + 1..]);
        let is_gone = |step: &&Step| step.target == Target::Gone;
        let around = earlier
            .iter()
            .rev()
            .skip_while(is_gone)
            .take_while(is_not)
            .chain(later.iter().skip_while(is_gone).take_while(is_not));
        for not in around.map(|step| step.check).chain(&self.script.checks[self.script.written()..])
        {
            let fires = |text: &[u8]| {
                let style = not.style(self.script.options.style);
                not.pattern()
                    .and_then(|it| it.find(text, &self.bindings.values, style))
                    .is_ok_and(|it| it.is_some())
            };
            let fired_before = source.is_some_and(|it| {
                fires(&self.comparison.printed[self.comparison.printed_line(it.line)])
                    || fires(self.comparison.old.line(it.line))
            });
            if fires(&self.input.text()[range]) && !fired_before {
                return Err(Obstacle::forbidden(not, &self.input.text()[range]));
            }
        }
        Ok(())
    }
}
