//! Matches a rule's pattern against tokens. In a check the answer is yes, no, or hidden by a wildcard.

use super::pattern::{CaptureKind, PatternTerm, RulePattern, is_sigil};
use crate::passes::attributes::attribute_end;
use crate::syntax::{
    Bracket, Hole, Kind, Mode, Span, Tokens, contains, is_name_byte, is_type_keyword,
};
use rustc_hash::FxHashSet;

/// After so many steps, the matcher remembers its failures, so that no line takes exponential time.
const STEPS_WITHOUT_MEMORY: usize = 256;

/// What the elements and the captures of a pattern have matched.
#[derive(Clone, Default)]
pub(super) struct RuleMatch {
    pub elements: Vec<Span>,
    /// By slot.
    pub captures: Vec<Option<Span>>,
}

impl RuleMatch {
    pub fn span(&self) -> Span {
        Span::new(self.elements[0].start, self.elements[self.elements.len() - 1].end)
    }
}

pub(super) enum MatchAnswer {
    Yes(RuleMatch),
    No,
    /// A check matches the first elements, and then has a regex or ends.
    Hidden(RuleMatch),
}

pub(super) struct RuleMatcher<'a> {
    pub pattern: &'a RulePattern,
    pub tokens: &'a Tokens<'a>,
    /// A match lies within this.
    pub region: Span,
    /// The captures that already have a value.
    pub captures: &'a [Option<Span>],
    /// So many elements must match before a regex counts as hiding the rest.
    pub known_after: usize,
}

impl<'a> RuleMatcher<'a> {
    /// For a condition, which is only asked for yes or no.
    pub fn new(pattern: &'a RulePattern, tokens: &'a Tokens, captures: &'a [Option<Span>]) -> Self {
        let region = tokens.span_of(0..tokens.len());
        Self { pattern, tokens, region, captures, known_after: usize::MAX }
    }

    /// The offsets at which a match may start.
    pub fn starts(&self) -> impl Iterator<Item = usize> {
        let (tokens, first) = (self.tokens, &self.pattern.elements[0]);
        let all = tokens.index_at(self.region.start)..tokens.index_at(self.region.end);
        all.filter_map(move |index| {
            let (span, text) = (tokens.span(index), tokens.text(index));
            let is_start = match &first.term {
                PatternTerm::Capture(_, CaptureKind::Operand | CaptureKind::List) => {
                    span.start == self.region.start
                        || tokens.starts_line(index)
                        || matches!(tokens.kind(index - 1), Kind::Comma | Kind::Open(_))
                }
                // The lexer gives a label its colon.
                PatternTerm::Literal(colon) if colon == ":" => {
                    return text.ends_with(b":").then(|| span.end - 1);
                }
                PatternTerm::Literal(own) => {
                    own.as_bytes()[0] == text[0] || text.starts_with(b"{{")
                }
                PatternTerm::Capture(_, CaptureKind::OneOf(all)) => {
                    all.iter().any(|it| it.as_bytes()[0] == text[0])
                }
                PatternTerm::Capture(..) => true,
            };
            // The end of a name whose start is a hole is no name of its own, and `%%` is an escape.
            let before = &tokens.source()[..span.start];
            let is_ending = matches!(
                (before, text),
                ([.., b']' | b'}'], [b'.', ..]) | ([.., b'%'], [b'%', ..])
            );
            (is_start && !is_ending && span.start >= self.region.start).then_some(span.start)
        })
    }

    pub fn at(&self, start: usize) -> MatchAnswer {
        let found = RuleMatch { elements: Vec::new(), captures: self.captures.to_vec() };
        let mut attempt = MatchAttempt {
            matcher: self,
            found,
            hidden: None,
            steps: 0,
            failures: FxHashSet::default(),
        };
        match attempt.match_rest(start) {
            true => MatchAnswer::Yes(attempt.found),
            false => attempt.hidden.map_or(MatchAnswer::No, MatchAnswer::Hidden),
        }
    }

    /// Also true if a regex may hide a match, as far as `known_after` allows.
    pub fn matches_anywhere(&self) -> bool {
        self.starts().any(|start| !matches!(self.at(start), MatchAnswer::No))
    }
}

struct MatchAttempt<'a> {
    matcher: &'a RuleMatcher<'a>,
    found: RuleMatch,
    /// What had matched when a check first left the answer open.
    hidden: Option<RuleMatch>,
    steps: usize,
    /// The elements that did not match, each with the offset.
    failures: FxHashSet<(usize, usize)>,
}

impl MatchAttempt<'_> {
    /// Whether the elements that have not yet matched do so from `offset` on.
    fn match_rest(&mut self, offset: usize) -> bool {
        let (index, RuleMatcher { pattern, tokens, region, .. }) =
            (self.found.elements.len(), self.matcher);
        let Some(element) = pattern.elements.get(index) else { return true };
        self.steps += 1;
        if self.steps > STEPS_WITHOUT_MEMORY && !self.failures.insert((index, offset)) {
            return false;
        }
        let token = tokens.index_at(offset);
        let start = if element.is_glued { offset } else { offset.max(tokens.span(token).start) };
        let is_at_end = token == tokens.len() || start >= region.end;
        if is_at_end && !element.is_glued && element.literal().is_some() {
            return self.leave_open();
        }
        let (slot, kind) = match &element.term {
            PatternTerm::Literal(text) => return self.match_text(text.as_bytes(), start),
            PatternTerm::Capture(slot, kind) => (*slot, kind),
        };
        if let Some(known) = slot.and_then(|slot| *self.found.captures.get(slot)?) {
            return self.match_text(&tokens.source()[known], start);
        }
        let nothing = Span::at(if index == 0 { start } else { offset });
        match kind {
            CaptureKind::End => (is_at_end || self.breaks_line(token)) && self.take(nothing),
            CaptureKind::OneOf(texts) => {
                texts.iter().any(|it| self.match_text(it.as_bytes(), start))
            }
            CaptureKind::Number if tokens.kind(token) == Kind::Number && !is_at_end => {
                self.take(Span::new(start, tokens.span(token).end))
            }
            CaptureKind::Number => {
                (is_at_end || self.hole_at(start).is_some()) && self.leave_open()
            }
            CaptureKind::Name | CaptureKind::NamePart | CaptureKind::StringPart => {
                self.match_part(kind, start)
            }
            CaptureKind::Operand | CaptureKind::List | CaptureKind::Flags => {
                self.match_tokens(kind, nothing, start)
            }
        }
    }

    /// Gives `span` to the next element, if the elements after it then match.
    fn take(&mut self, span: Span) -> bool {
        let slot = self.matcher.pattern.elements[self.found.elements.len()].slot();
        let slot = slot.filter(|&slot| self.found.captures[slot].is_none());
        self.found.elements.push(span);
        if let Some(slot) = slot {
            self.found.captures[slot] = Some(span);
        }
        if self.match_rest(span.end) {
            return true;
        }
        self.found.elements.pop();
        if let Some(slot) = slot {
            self.found.captures[slot] = None;
        }
        false
    }

    /// Notes that a check does not show whether the next element matches. Returns false.
    fn leave_open(&mut self) -> bool {
        if self.matcher.tokens.mode() != Mode::Ir
            && self.found.elements.len() >= self.matcher.known_after
        {
            self.hidden.get_or_insert_with(|| self.found.clone());
        }
        false
    }

    fn next_is_glued(&self) -> bool {
        self.matcher
            .pattern
            .elements
            .get(self.found.elements.len() + 1)
            .is_some_and(|it| it.is_glued)
    }

    fn is_last(&self) -> bool {
        self.found.elements.len() + 1 == self.matcher.pattern.elements.len()
    }

    /// Whether a token of the input starts a new line, outside the pattern's brackets.
    fn breaks_line(&self, token: usize) -> bool {
        let (index, tokens) = (self.found.elements.len(), self.matcher.tokens);
        token > 0
            && tokens.mode() == Mode::Ir
            && self.matcher.pattern.elements[index].depth == 0
            && tokens.source()[tokens.span(token - 1).end..tokens.span(token).start]
                .iter()
                .any(|byte| matches!(byte, b'\n' | b';'))
    }

    fn hole_at(&self, offset: usize) -> Option<Span> {
        if self.matcher.tokens.mode() == Mode::Ir
            || !matches!(self.matcher.tokens.source().get(offset), Some(b'[' | b'{' | b'.'))
        {
            return None;
        }
        let (tokens, token) = (self.matcher.tokens, self.matcher.tokens.index_at(offset));
        match (tokens.mode(), tokens.kind(token)) {
            _ if offset >= self.matcher.region.end => None,
            (_, Kind::Hole) => Some(tokens.span(token)).filter(|it| it.start == offset),
            (_, Kind::Open(_) | Kind::Close(_)) => None,
            (Mode::Pattern, _) => {
                Hole::at(tokens.source(), offset, self.matcher.region.end).map(|it| it.span)
            }
            _ => None,
        }
    }

    fn match_text(&mut self, wanted: &[u8], start: usize) -> bool {
        let (tokens, text) = (self.matcher.tokens, self.matcher.tokens.source());
        let token = tokens.index_at(start);
        // A check may escape a bracket, as in `{{\[}}`.
        if let (Kind::Open(_) | Kind::Close(_), [_, _, _, bracket, _, ..]) =
            (tokens.kind(token), tokens.text(token))
        {
            return wanted == [*bracket] && self.take(tokens.span(token));
        } else if self.hole_at(start).is_some() {
            return self.leave_open();
        }
        let rest = &text[start..self.matcher.region.end.max(start)];
        let same = wanted.iter().zip(rest).take_while(|(left, right)| left == right).count();
        let span = Span::new(start, start + same);
        if same < wanted.len() {
            return self.hole_at(span.end).is_some() && self.leave_open();
        }
        let last = tokens.index_at(span.end.saturating_sub(1));
        let is_name = wanted.last().is_some_and(|&byte| is_name_byte(byte) || is_sigil(byte));
        match &text[span.end..tokens.span(last).end.max(span.end)] {
            _ if !is_name || self.next_is_glued() => self.take(span),
            // A sentence may end after a word.
            b"." if tokens.kind(last) == Kind::Word => self.take(span),
            // The label of a block is no keyword, but the key of a field in MIR may be renamed.
            b":" => (!self.is_last() || last + 1 < tokens.len()) && self.take(span),
            [] => self.take(span),
            [next, ..] if is_name_byte(*next) || *next == b'"' => false,
            _ => match self.hole_at(span.end) {
                Some(hole) if !Hole::is_wildcard(&text[hole]) => {
                    self.found.elements.push(span);
                    self.leave_open();
                    self.found.elements.pop();
                    false
                }
                _ => self.take(span),
            },
        }
    }

    /// Matches a capture of bytes within a name or a string.
    fn match_part(&mut self, kind: &CaptureKind, start: usize) -> bool {
        let text = &self.matcher.tokens.source()[..self.matcher.region.end];
        let is_own = |&byte: &u8| {
            if *kind == CaptureKind::StringPart { byte != b'"' } else { is_name_byte(byte) }
        };
        let is_whole_name = *kind == CaptureKind::Name;
        // A regex that starts a name may also hide its sigil.
        if is_whole_name && self.is_last() && text[start.min(text.len())..].starts_with(b"{{") {
            return false;
        }
        let (mut end, may_stop_early) = (start, self.next_is_glued());
        let next = self.matcher.pattern.elements.get(self.found.elements.len() + 1);
        let next_byte = next.and_then(|it| it.literal()?.bytes().next()).filter(|_| may_stop_early);
        loop {
            let byte = || text.get(end).filter(|it| is_own(it)).map(|_| end + 1);
            let further = self.hole_at(end).map(|hole| hole.end).or_else(byte);
            let may_stop = (may_stop_early || further.is_none()) && (end > start || !is_whole_name);
            let may_go_on = next_byte
                .is_none_or(|next| text.get(end).is_some_and(|it| [next, b'{', b'['].contains(it)));
            if may_stop && may_go_on && self.take(Span::new(start, end)) {
                return true;
            }
            let Some(further) = further else { return false };
            end = further;
        }
    }

    /// Matches a capture of whole tokens: as few as will do or, at the pattern's end, all.
    fn match_tokens(&mut self, kind: &CaptureKind, nothing: Span, start: usize) -> bool {
        let (tokens, is_last) = (self.matcher.tokens, self.is_last());
        let (mut token, mut span) = (tokens.index_at(start), nothing);
        // A declaration has only the type of an operand.
        let follows_type = || is_type_keyword(tokens.text(token.wrapping_sub(1)));
        let may_be_empty =
            *kind != CaptureKind::Operand || tokens.is(0, "declare") && follows_type();
        loop {
            let is_at_end =
                token == tokens.len() || tokens.span(token).start >= self.matcher.region.end;
            let next = match tokens.kind(token) {
                _ if is_at_end
                    || (self.breaks_line(token) && tokens.span(token).start != nothing.start) =>
                {
                    None
                }
                Kind::Hash if *kind == CaptureKind::Flags => Some(token + 1),
                _ if *kind == CaptureKind::Flags => attribute_end(tokens, token),
                Kind::Comma if *kind == CaptureKind::Operand => None,
                // Without a partner, these two are operators.
                Kind::Open(Bracket::Angle) | Kind::Close(Bracket::Angle)
                    if tokens.partner(token).is_none() =>
                {
                    Some(token + 1)
                }
                Kind::Open(_) => tokens.inside(token).map(|inside| inside.end + 1),
                Kind::Close(_) => None,
                _ => Some(token + 1),
            };
            if (may_be_empty || !span.is_empty()) && (!is_last || next.is_none()) && self.take(span)
            {
                return true;
            }
            let Some(next) = next else {
                return (is_at_end || matches!(tokens.kind(token), Kind::Open(_)))
                    && self.leave_open();
            };
            // Such a regex may stand for several operands.
            if tokens.is_wildcard(token) || contains(tokens.text(token), "{{.*}}") {
                self.leave_open();
            }
            span = Span::new(start, tokens.span(next - 1).end);
            if tokens.kind(token) == Kind::Label
                && !is_last
                && self.take(Span::new(start, span.end - 1))
            {
                return true;
            }
            token = next;
        }
    }
}
