//! Applies a row of the `intrinsics` pass to one call, declaration or pattern.

use super::signature::{ArgumentSource, IntrinsicRow, is_constant, mangled};
use crate::passes::attributes::{attribute_end, printed_position};
use crate::passes::operands::OperandList;
use crate::syntax::{Edits, Kind, Mode, Span, Tokens, contains};
use std::ops::Range;

/// Gives the alignment of a type, if that is certain.
pub(super) type AlignmentOf<'f, 'a> = &'f dyn Fn(&'a [u8]) -> Option<u64>;

/// A place where an intrinsic is named.
pub(super) struct IntrinsicUse<'t, 'a> {
    tokens: &'t Tokens<'a>,
    index: usize,
    /// Without `@` and quotes.
    pub name: Span,
    operands: Option<OperandList>,
    pub is_declaration: bool,
}

impl<'t, 'a> IntrinsicUse<'t, 'a> {
    pub fn at(tokens: &'t Tokens<'a>, index: usize) -> Option<Self> {
        let span = tokens.span(index);
        let name = match (tokens.kind(index), tokens.text(index)) {
            (Kind::Global, [b'@', b'"', .., b'"']) => Span::new(span.start + 2, span.end - 1),
            (Kind::Global, _) => Span::new(span.start + 1, span.end),
            (Kind::Word, word) if word.len() > 2 && word.contains(&b'.') => span,
            _ => return None,
        };
        let operands = OperandList::parenthesized(tokens, index + 1);
        Some(Self { tokens, index, name, operands, is_declaration: tokens.is(0, "declare") })
    }

    fn items(&self) -> &[Range<usize>] {
        self.operands.as_ref().map_or(&[], |list| &list.items)
    }

    /// The parenthesis after its operands.
    pub fn close(&self) -> Option<usize> {
        self.operands.as_ref()?.close
    }

    pub fn shows_operands(&self) -> bool {
        self.operands.is_some()
    }

    pub fn shows_all_operands(&self) -> bool {
        self.close().is_some_and(|close| !(self.index..close).any(|at| self.tokens.is_wildcard(at)))
    }

    /// The text of a type, unless a pattern hides part of it.
    fn shown_type(&self, ty: Range<usize>) -> Option<&'a [u8]> {
        let written = self.tokens.text_of(ty);
        (!contains(written, "{{") && !contains(written, "[[") && !written.starts_with(b"%"))
            .then_some(written)
    }

    /// What it returns, unless that is hidden or stands in the type of a variadic function.
    pub fn result_type(&self) -> Option<&'a [u8]> {
        let ty = self.tokens.type_start(self.index)?..self.index;
        let is_function = self.tokens.is(ty.end - 1, ")")
            && self.tokens.address_space(ty.clone()).is_none()
            && !self.tokens.is(ty.start, "target");
        self.shown_type(ty).filter(|_| !is_function && self.shows_operands())
    }

    /// The types of its operands up to the first wildcard, and whether those are all.
    pub fn operand_types(&self) -> (Vec<Option<&'a [u8]>>, bool) {
        let tokens = self.tokens;
        let items = self
            .items()
            .iter()
            .take_while(|item| !(item.start..item.end).any(|at| tokens.is_wildcard(at)));
        let items = items.filter(|item| tokens.kind(item.start) != Kind::Ellipsis);
        let types = items.map(|item| self.shown_type(item.start..tokens.type_end(item.start)?));
        (types.collect(), self.shows_all_operands())
    }

    /// Whether it has as many operands as the old side of `row`, if that lists any.
    pub fn has_exactly(&self, row: &IntrinsicRow) -> bool {
        row.old.operands.as_ref().is_none_or(|wanted| wanted.len() == self.items().len())
    }

    /// Whether it shows the old operands of `row`, or enough of them to be sure.
    pub fn has_operands_of(&self, row: &IntrinsicRow) -> bool {
        let Some(wanted) = &row.old.operands else { return true };
        let (tokens, items) = (self.tokens, self.items());
        let fits = |(position, wanted): (usize, &&str)| {
            let Some((ty, value)) = wanted.split_once(' ') else { return true };
            items.get(position).is_some_and(|item| {
                tokens.is(item.start, ty)
                    && (!is_constant(wanted)
                        || self.is_declaration
                        || tokens.is(item.end - 1, value))
            })
        };
        let is_closed = self.operands.as_ref().is_some_and(|list| list.close.is_some());
        let hides = items.iter().any(|item| item.clone().any(|at| tokens.is_wildcard(at)));
        let new_count = row.new.operands.as_ref().map_or(0, Vec::len);
        wanted.iter().enumerate().all(fits)
            && match new_count.cmp(&wanted.len()) {
                _ if is_closed && !hides => items.len() == wanted.len(),
                // Only an operand that stands in its place shows that the pattern is old.
                std::cmp::Ordering::Less => wanted.iter().any(|operand| operand.contains(' ')),
                std::cmp::Ordering::Equal => tokens.mode() != Mode::Ir,
                std::cmp::Ordering::Greater => false,
            }
    }

    fn type_of(&self, row: &IntrinsicRow, name: &str) -> Option<Range<usize>> {
        if name == "result" {
            return Some(self.tokens.type_start(self.index)?..self.index);
        }
        let start = self.items().get(row.old.position(name)?)?.start;
        // A word such as `iXLen` is a type that the RUN lines fill in.
        let template = (self.tokens.kind(start) == Kind::Word).then_some(start + 1);
        Some(start..self.tokens.type_end(start).or(template)?)
    }

    /// The new name; None if it spells a type that a module does not show.
    pub fn new_name(&self, row: &IntrinsicRow, rest: &[u8]) -> Option<Vec<u8>> {
        let old = &self.tokens.source()[self.name];
        let mut name = Vec::new();
        for part in row.new.name.split('.') {
            if matches!(part, "*" | "?") {
                name.extend(rest);
                continue;
            }
            let operand = part.strip_prefix('{').and_then(|part| part.strip_suffix('}'));
            let spelled = match operand {
                None => Some(part.as_bytes().to_vec()),
                Some(operand) => self.type_of(row, operand).and_then(|ty| mangled(self.tokens, ty)),
            };
            match spelled {
                Some(spelled) => {
                    name.extend([if name.is_empty() { &b""[..] } else { b"." }, &spelled].concat())
                }
                None if self.tokens.mode() == Mode::Ir => return None,
                // A pattern that stops at the name matches a longer one too.
                None if self.operands.is_none() => {
                    return Some(if old.starts_with(&name) { old.to_vec() } else { name });
                }
                None => return Some([&name[..], b".{{[^(]+}}"].concat()),
            }
        }
        // A pattern that stops at the name matches a longer one too, and MIR prints no suffix.
        let is_start =
            self.tokens.mode() != Mode::Ir && self.operands.is_none() && name.starts_with(old);
        Some(if is_start { old.to_vec() } else { name })
    }

    /// Returns whether a checked operand is lost; None if the operands do not allow the edit.
    pub fn edit_operands(
        &self,
        row: &IntrinsicRow,
        lanes: AlignmentOf<'_, 'a>,
        edits: &mut Edits,
    ) -> Option<bool> {
        let (Some(list), Some(old)) = (&self.operands, &row.old.operands) else {
            return Some(false);
        };
        let (tokens, sources) = (self.tokens, row.sources()?);
        let (mut kept, mut used) = (vec![false; old.len()], vec![false; old.len()]);
        let mut previous: Option<usize> = None;
        let mut leading = Vec::new();
        let mut added: Vec<Vec<u8>> = vec![Vec::new(); old.len()];
        for source in sources {
            match source {
                ArgumentSource::Kept { position, alignment } => {
                    (kept[position], previous) = (true, Some(position));
                    if let Some(alignment) = alignment {
                        used[alignment] = self.align(position, alignment, lanes, edits)?;
                    }
                }
                ArgumentSource::Constant(written) => {
                    let constant = self.constant(row, written)?;
                    match previous {
                        Some(previous) => added[previous].extend([b", ", &constant[..]].concat()),
                        None => leading.extend([&constant[..], b", "].concat()),
                    }
                }
            }
        }
        if !leading.is_empty() {
            let end = leading.len() - if old.is_empty() { ", ".len() } else { 0 };
            let start = list.items.first().map_or(list.open + 1, |item| item.start);
            edits.insert(tokens.span(start).start, &leading[..end]);
        }
        for (item, added) in list.items.iter().zip(added).filter(|(_, added)| !added.is_empty()) {
            edits.insert(tokens.span(item.end - 1).end, added);
        }
        let goes = |position: usize| kept.get(position) == Some(&false);
        list.remove(tokens, goes, edits);
        let is_lost = |position| goes(position) && !used[position] && !is_constant(old[position]);
        Some(!self.is_declaration && (0..list.items.len()).any(is_lost))
    }

    /// A new operand. Its type may be `{result}`, or that of another operand.
    fn constant(&self, row: &IntrinsicRow, written: &str) -> Option<Vec<u8>> {
        let (ty, value) = written.rsplit_once(' ')?;
        let ty = match ty.strip_prefix('{').and_then(|name| name.strip_suffix('}')) {
            Some(name) => self.tokens.text_of(self.type_of(row, name)?),
            None => ty.as_bytes(),
        };
        Some(if self.is_declaration { ty.to_vec() } else { [ty, b" ", value.as_bytes()].concat() })
    }

    /// Writes the operand at `alignment` as the `align` of the one at `position`, if that shows its type.
    fn align(
        &self,
        position: usize,
        alignment: usize,
        lanes: AlignmentOf<'_, 'a>,
        edits: &mut Edits,
    ) -> Option<bool> {
        let tokens = self.tokens;
        let (pointer, operand) = (self.items().get(position)?, self.items().get(alignment)?);
        let bytes = operand.end - 1;
        let written = &match tokens.text(bytes) {
            // For a vector of pointers, 0 meant the alignment of one lane.
            b"0" if tokens.is(pointer.start, "<") && !self.is_declaration => {
                let end = tokens.find_all(">").next()?;
                let start = tokens.find_all("x").take_while(|&at| at < end).last()? + 1;
                lanes(tokens.text_of(start..end))?.to_string().into_bytes()
            }
            written => written.to_vec(),
        }[..];
        if self.is_declaration || written == b"0" {
            return Some(true);
        } else if !matches!(tokens.kind(bytes), Kind::Number | Kind::Hole) {
            return (tokens.mode() != Mode::Ir).then_some(false);
        }
        let end = tokens.type_end(pointer.start).filter(|_| !tokens.is_wildcard(pointer.start));
        let Some(end) = end else { return Some(false) };
        let place = printed_position(tokens, end, "align");
        if tokens.is(place, "align") {
            edits.replace(tokens.span(place + 1), written);
        } else {
            edits.insert(tokens.span(place - 1).end, [b" align ", written].concat());
        }
        Some(true)
    }

    /// In a declaration, replaces each list of attributes that is as `old` has it. The result's comes first.
    pub fn replace_attributes(&self, [old, new]: [Vec<&str>; 2], edits: &mut Edits) {
        let tokens = self.tokens;
        let of_result = tokens.type_start(self.index).map(|ty| 1..ty).filter(|list| list.end > 0);
        let of_parameters =
            self.items().iter().map(|item| Some(tokens.type_end(item.start)?..item.end));
        if self.close().is_none() || self.items().len() + 1 != old.len() {
            return;
        }
        for (list, (old, new)) in
            [of_result].into_iter().chain(of_parameters).zip(old.iter().zip(new))
        {
            let Some(list) = list.filter(|list| tokens.text_of(list.clone()) == old.as_bytes())
            else {
                continue;
            };
            if tokens.kind(list.start - 1) != Kind::Hole && tokens.kind(list.end) != Kind::Hole {
                let span =
                    Span::new(tokens.span(list.start - 1).end, tokens.span(list.end - 1).end);
                edits.replace(span, if new.is_empty() { String::new() } else { format!(" {new}") });
            }
        }
    }

    /// Gives each parameter of a declaration the attributes that `printed` lists for it.
    pub fn set_attributes(&self, printed: &[&str], edits: &mut Edits) {
        let tokens = self.tokens;
        for (item, attributes) in
            self.items().iter().zip(printed).filter(|_| self.items().len() == printed.len())
        {
            let Some(start) = tokens.type_end(item.start) else { continue };
            let end = std::iter::successors(Some(start), |&at| attribute_end(tokens, at)).last();
            let is_newer = item.clone().any(|at| tokens.is(at, "captures"));
            if end == Some(item.end) && tokens.kind(item.start) != Kind::Hole && !is_newer {
                let old = Span::new(tokens.span(start - 1).end, tokens.span(item.end - 1).end);
                edits.replace(
                    old,
                    if *attributes == "_" { String::new() } else { format!(" {attributes}") },
                );
            }
        }
    }
}
