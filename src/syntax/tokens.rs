//! A region's significant tokens, with brackets paired.

use super::{Bracket, Hole, Kind, Lexer, Mode, NESTING_LIMIT, Span, Token};
use std::cell::Cell;
use std::ops::Range;

/// The tokens of a region without white space and comments, addressed by index.
///
/// Asking about an index past the end is allowed: nothing is there.
#[derive(Clone, Debug)]
pub struct Tokens<'a> {
    source: &'a [u8],
    /// Each token with the index of its matching bracket.
    list: TokenBuffer,
    mode: Mode,
    too_deep: bool,
    has_unclosed_hole: bool,
}

const UNPAIRED: u32 = u32::MAX;

/// Passes lex one line after another, so the memory of the last is kept for the next.
#[derive(Clone, Debug)]
struct TokenBuffer(Vec<(Token, u32)>);

thread_local! {
    static SPARE: Cell<Vec<(Token, u32)>> = const { Cell::new(Vec::new()) };
}

impl Drop for TokenBuffer {
    fn drop(&mut self) {
        const LARGEST_KEPT: usize = 1 << 16;
        if self.0.capacity() > LARGEST_KEPT {
            return;
        }
        self.0.clear();
        let _ = SPARE.try_with(|spare| spare.swap(Cell::from_mut(&mut self.0)));
    }
}

impl<'a> Tokens<'a> {
    /// Lexes `region` of `source`. Brackets deeper than 256 stay unpaired.
    pub fn new(source: &'a [u8], region: Span, mode: Mode) -> Self {
        Self::over(source, [region], mode)
    }

    /// Lexes several regions as if they stood on one line.
    pub(crate) fn over(
        source: &'a [u8],
        regions: impl IntoIterator<Item = Span>,
        mode: Mode,
    ) -> Self {
        let mut list = SPARE.take();
        // The open brackets form a stack, linked through their unset partners.
        let (mut innermost, mut depth, mut too_deep) = (UNPAIRED, 0, false);
        let mut has_unclosed_hole = false;
        for region in regions {
            let mut lexer = Lexer::new(source, region, mode);
            lexer.for_each_significant(|token| {
                let mut partner = UNPAIRED;
                match token.kind {
                    Kind::Open(_) if depth == NESTING_LIMIT => too_deep = true,
                    Kind::Open(_) => {
                        partner = std::mem::replace(&mut innermost, list.len() as u32);
                        depth += 1;
                    }
                    Kind::Close(bracket) => {
                        // A pattern may have a `<` that is no bracket, as in `a <- b`.
                        while let Some((open, outer)) = list.get_mut(innermost as usize) {
                            let matches = open.kind == Kind::Open(bracket);
                            if !matches && open.kind != Kind::Open(Bracket::Angle) {
                                break;
                            }
                            let opener = std::mem::replace(&mut innermost, *outer);
                            *outer = UNPAIRED;
                            depth -= 1;
                            if matches {
                                partner = opener;
                                list[opener as usize].1 = list.len() as u32;
                                break;
                            }
                        }
                    }
                    _ => {}
                }
                list.push((token, partner));
            });
            has_unclosed_hole |= lexer.met_unclosed_hole();
        }
        while let Some((_, outer)) = list.get_mut(innermost as usize) {
            innermost = std::mem::replace(outer, UNPAIRED);
        }
        Self { source, list: TokenBuffer(list), mode, too_deep, has_unclosed_hole }
    }

    /// Lexes all of `source` as IR.
    pub fn of(source: &'a [u8]) -> Self {
        Self::new(source, Span::new(0, source.len()), Mode::Ir)
    }

    /// The text that spans refer to.
    pub fn source(&self) -> &'a [u8] {
        self.source
    }

    /// How the text was read.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    pub(crate) fn is_too_deep(&self) -> bool {
        self.too_deep
    }

    pub(crate) fn has_unclosed_hole(&self) -> bool {
        self.has_unclosed_hole
    }

    /// The number of tokens.
    #[inline]
    pub fn len(&self) -> usize {
        self.list.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.list.0.is_empty()
    }

    /// The kind of a token; [`Kind::Space`] past the end.
    #[inline]
    pub fn kind(&self, index: usize) -> Kind {
        self.list.0.get(index).map_or(Kind::Space, |(token, _)| token.kind)
    }

    /// The bytes of a token; past the end, the empty span after the last token.
    #[inline]
    pub fn span(&self, index: usize) -> Span {
        match self.list.0.get(index) {
            Some((token, _)) => token.span(),
            None => Span::at(self.list.0.last().map_or(0, |(token, _)| token.span().end)),
        }
    }

    /// The index of the token that holds byte `offset`, or else of the next.
    #[inline]
    pub(crate) fn index_at(&self, offset: usize) -> usize {
        self.list.0.partition_point(|(token, _)| token.span().end <= offset)
    }

    /// The bytes from the first to the last of a run of tokens.
    pub fn span_of(&self, run: Range<usize>) -> Span {
        let start = self.span(run.start).start;
        Span::new(start, if run.is_empty() { start } else { self.span(run.end - 1).end })
    }

    /// The text of a token.
    #[inline]
    pub fn text(&self, index: usize) -> &'a [u8] {
        &self.source[self.span(index)]
    }

    /// The text of a run of tokens, with the spacing between them.
    pub fn text_of(&self, run: Range<usize>) -> &'a [u8] {
        &self.source[self.span_of(run)]
    }

    /// Whether a token is spelled `text`.
    #[inline]
    pub fn is(&self, index: usize, text: &str) -> bool {
        self.text(index) == text.as_bytes()
    }

    /// Whether a token is spelled as one of `texts`.
    #[inline]
    pub fn is_any(&self, index: usize, texts: &[&str]) -> bool {
        let text = self.text(index);
        texts.iter().any(|candidate| text == candidate.as_bytes())
    }

    /// The indices of the tokens spelled `text`.
    pub fn find_all<'s>(&'s self, text: &'s str) -> impl Iterator<Item = usize> + 's {
        (0..self.len()).filter(move |&index| self.is(index, text))
    }

    /// Whether a token follows the one before it with no space between.
    pub(crate) fn is_joined(&self, index: usize) -> bool {
        (1..self.len()).contains(&index) && self.span(index - 1).end == self.span(index).start
    }

    /// Whether a token is `{{.*}}` or the like, which can stand for many tokens.
    pub(crate) fn is_wildcard(&self, index: usize) -> bool {
        self.kind(index) == Kind::Hole
            && (self.mode == Mode::Regex || Hole::is_wildcard(self.text(index)))
    }

    /// Whether a token is the first, or the first on its line.
    pub(crate) fn starts_line(&self, index: usize) -> bool {
        index == 0 || self.source[self.span(index - 1).end..self.span(index).start].contains(&b'\n')
    }

    /// Whether a token starts with a `{{regex}}`, and so names nothing.
    pub(crate) fn is_regex(&self, index: usize) -> bool {
        self.text(index).starts_with(b"{{")
    }

    /// The bracket that matches this one.
    #[inline]
    pub fn partner(&self, index: usize) -> Option<usize> {
        let &(_, partner) = self.list.0.get(index)?;
        (partner != UNPAIRED).then_some(partner as usize)
    }

    /// The tokens between this opening bracket and its partner.
    pub fn inside(&self, open: usize) -> Option<Range<usize>> {
        self.partner(open).filter(|&close| close > open).map(|close| open + 1..close)
    }

    /// The tokens in the parentheses that open at `open`.
    pub fn parenthesized(&self, open: usize) -> Option<Range<usize>> {
        self.inside(open).filter(|_| self.kind(open) == Kind::Open(Bracket::Round))
    }

    /// The index after this token or, if it opens a bracket, after the closing one.
    pub fn skip(&self, index: usize) -> usize {
        self.inside(index).map_or(index, |inside| inside.end) + 1
    }

    /// The indices in `run` that are not inside brackets; an opening bracket stands for its group.
    pub fn outermost(&self, run: Range<usize>) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(Some(run.start), |&index| Some(self.skip(index)))
            .take_while(move |&index| index < run.end)
    }

    /// Cuts `run` at its outermost commas.
    pub fn split(&self, run: Range<usize>) -> Vec<Range<usize>> {
        let mut parts = Vec::new();
        let mut start = run.start;
        for comma in self.outermost(run.clone()).filter(|&index| self.kind(index) == Kind::Comma) {
            parts.push(start..comma);
            start = comma + 1;
        }
        if start < run.end {
            parts.push(start..run.end);
        }
        parts
    }

    /// Whether two runs have the same tokens, whatever their spacing.
    pub fn same(&self, left: Range<usize>, right: Range<usize>) -> bool {
        left.len() == right.len()
            && left.zip(right).all(|(left, right)| self.text(left) == self.text(right))
    }
}
