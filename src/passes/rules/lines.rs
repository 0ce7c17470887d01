//! Finds the lines of a test to which a rule may apply.

use super::pattern::PatternElement;
use super::{Rule, RuleDefinition, RuleError};
use crate::document::{Document, FileKind, Origin, Piece, Scope, ToolRole};
use crate::passes::machine_code::{has_machine_code, machine_lines};
use crate::passes::release;
use crate::passes::target::{self, AssemblyChecks};
use crate::syntax::{Mode, Span, Tokens, contains, find, is_name_byte, line_around, lines};
use crate::testfile::{Directive, Reading, RunCommand, Suffix};
use memchr::memmem;

/// A part of a test.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum RuleRegion {
    Input,
    /// Checks of IR.
    Checks,
    /// Checks of output that may quote IR, such as that of an analysis or of an unknown tool.
    Output,
    /// Checks of what `llc` prints as assembly.
    Assembly,
    /// The checks that are left.
    OtherChecks,
    MachineInput,
    MachineChecks,
    /// Input that is not LLVM IR.
    Source,
    RunLines,
}

impl RuleRegion {
    pub fn bits(regions: impl IntoIterator<Item = Self>) -> u16 {
        regions.into_iter().fold(0, |bits, region| bits | 1 << region as u16)
    }

    pub fn of(definition: &RuleDefinition) -> Result<Vec<Self>, RuleError> {
        use RuleRegion::*;
        const NAMES: [(&str, &[RuleRegion]); 10] = [
            ("input", &[Input]),
            ("checks", &[Checks]),
            ("output", &[Output]),
            ("assembly", &[Assembly]),
            ("other-checks", &[OtherChecks]),
            ("mir", &[MachineInput, MachineChecks]),
            ("mir-input", &[MachineInput]),
            ("mir-checks", &[MachineChecks]),
            ("source", &[Source]),
            ("run-lines", &[RunLines]),
        ];
        let named = definition.regions.iter().map(|name| RuleError::choose("in", name, NAMES));
        Ok(match named.collect::<Result<Vec<_>, _>>()?.concat() {
            named if !named.is_empty() => named,
            _ if definition.release.is_some() => vec![Input, Checks],
            _ => vec![Input, Checks, Output, Assembly, OtherChecks, MachineInput, Source],
        })
    }
}

/// A statement, or a check with its `-SAME` lines. Input that is not IR is one such line as a whole.
pub(super) struct RuleLine<'a> {
    pub tokens: Tokens<'a>,
    pub region: RuleRegion,
    pub piece: Option<Piece>,
    pub directive: Option<Directive>,
    pub is_negative: bool,
}

impl<'a> RuleLine<'a> {
    fn new(tokens: Tokens<'a>, region: RuleRegion, directive: Option<Directive>) -> Self {
        let is_negative = directive.is_some_and(|it| it.suffix == Suffix::Not);
        Self { tokens, region, piece: None, directive, is_negative }
    }

    fn of_piece(document: &'a Document, piece: Piece, region: RuleRegion) -> Self {
        let directive = match piece.origin {
            Origin::Check(index) => Some(document.checks().directives[index]),
            _ => None,
        };
        let (tokens, is_negative) = (document.tokens(&piece), document.is_negative(&piece));
        Self { tokens, region, piece: Some(piece), directive, is_negative }
    }

    pub fn is_check(&self) -> bool {
        !matches!(
            self.region,
            RuleRegion::Input
                | RuleRegion::MachineInput
                | RuleRegion::Source
                | RuleRegion::RunLines
        )
    }

    pub fn span(&self) -> Span {
        self.tokens.span_of(0..self.tokens.len())
    }
}

/// The regions that a file may have, as a set of bits.
pub(super) struct PresentRegions(u16);

impl PresentRegions {
    pub fn of(document: &Document) -> Self {
        let (has_ir, has_mir) = (!document.checks().are_foreign(), has_machine_code(document));
        let has_assembly =
            document.commands().any(|it| it.role(document.settings()) == Some(ToolRole::Llc));
        let doubtful = [
            (RuleRegion::Checks, has_ir),
            (RuleRegion::Output, has_ir),
            (RuleRegion::MachineInput, has_mir),
            (RuleRegion::MachineChecks, has_mir),
            (RuleRegion::Assembly, has_assembly),
        ];
        Self(!RuleRegion::bits(doubtful.into_iter().filter(|it| !it.1).map(|it| it.0)))
    }

    pub fn include_any(&self, bits: u16) -> bool {
        self.0 & bits != 0
    }
}

impl Rule {
    pub(super) fn applies_in(&self, region: RuleRegion) -> bool {
        self.regions & RuleRegion::bits([region]) != 0
    }

    /// The elements that even a match shows whose rest is hidden.
    fn shown_elements(&self) -> &[PatternElement] {
        let all = &self.pattern.elements;
        if self.minds_hidden { &all[..self.trigger] } else { all }
    }

    /// False only if the file has no match. It takes no search.
    pub(super) fn may_match(&self, document: &Document) -> bool {
        let may_hold =
            |texts: &[String]| texts.is_empty() || texts.iter().any(|it| document.may_hold(it));
        let RuleDefinition { inside, file_has, target, .. } = &*self.definition;
        may_hold(self.triggers())
            && self.shown_elements().iter().all(|it| may_hold(it.texts()))
            && may_hold(inside)
            && may_hold(file_has)
            && (target.is_empty() || target::is_for(document, target))
    }

    /// False only if a line has no match, which spares lexing it.
    fn may_match_line(&self, line: &[u8]) -> bool {
        let holds =
            |texts: &[String]| texts.is_empty() || texts.iter().any(|it| contains(line, it));
        self.shown_elements().iter().all(|it| holds(it.texts())) && holds(&self.definition.inside)
    }

    /// Where the trigger stands between what may be its neighbours in the pattern.
    pub(super) fn hits(&self, document: &Document) -> Vec<Span> {
        let (text, elements) = (document.text(), &self.pattern.elements);
        let literal = |index: usize| Some(elements.get(index)?.literal()?.as_bytes());
        let (before, after) = (literal(self.trigger.wrapping_sub(1)), literal(self.trigger + 1));
        // A hole, a comment or the end of a line may stand in between.
        let fits = |wanted: Option<&u8>, found: Option<&u8>| match (wanted, found) {
            (Some(wanted), Some(found)) => wanted == found || b"{}[]:;/\r\n\"'.*\\".contains(found),
            _ => true,
        };
        let is_visible = |byte: &&u8| !matches!(byte, b' ' | b'\t');
        let is_placed = |hit: &Span| {
            let is_in_name = hit.start > 0
                && text[hit.start - 1..=hit.start].iter().all(|it| it.is_ascii_alphabetic());
            (!is_in_name || elements[self.trigger].is_glued)
                && fits(before.and_then(<[u8]>::last), text[..hit.start].iter().rfind(is_visible))
                && fits(after.and_then(<[u8]>::first), text[hit.end..].iter().find(is_visible))
        };
        let searched = match self.regions == RuleRegion::bits([RuleRegion::RunLines]) {
            true => &text[..document.commands().map(RunCommand::end).max().unwrap_or(0)],
            false => text,
        };
        let mut hits = Vec::new();
        for trigger in self.triggers().iter().filter(|it| document.may_hold(it)) {
            let all =
                memmem::find_iter(searched, trigger).map(|at| Span::new(at, at + trigger.len()));
            hits.extend(all.filter(is_placed));
        }
        hits.sort_unstable();
        hits
    }

    /// Calls `visit` for each line that holds one of the sorted `hits` and, if it `needs_match`, may match.
    pub(super) fn for_each_line<'a>(
        &self,
        document: &'a Document,
        hits: &[Span],
        needs_match: bool,
        mut visit: impl FnMut(&RuleLine<'a>),
    ) {
        let (text, wants) = (document.text(), |region| self.applies_in(region));
        let findings = document.finding_count();
        let is_done = || {
            self.definition.once && self.rewrite.is_none() && document.finding_count() > findings
        };
        let is_hit = |span: Span| {
            let next = hits.get(hits.partition_point(|hit| hit.start < span.start));
            next.is_some_and(|hit| hit.end <= span.end)
        };
        if wants(RuleRegion::Input) || wants(RuleRegion::Checks) || wants(RuleRegion::Output) {
            let region_of = |piece: &Piece| match piece.reading {
                _ if !piece.is_check() => RuleRegion::Input,
                Reading::Ir => RuleRegion::Checks,
                _ => RuleRegion::Output,
            };
            let mut pieces = document.pieces_at(hits);
            pieces.retain(|piece| wants(region_of(piece)));
            if self.change.is_some() {
                release::leave_out_quoted_input(document, &mut pieces);
            }
            for piece in document.whole_lines(pieces) {
                if !needs_match || !is_done() && self.may_match_line(&text[piece.span]) {
                    visit(&RuleLine::of_piece(document, piece, region_of(&piece)));
                }
            }
        }
        if (wants(RuleRegion::MachineInput) || wants(RuleRegion::MachineChecks))
            && has_machine_code(document)
        {
            for tokens in
                machine_lines(document, &Vec::from_iter(self.triggers().iter().map(String::as_str)))
            {
                let check = document.checks().directive_at(tokens.span(0).start);
                let region = if check.is_some() {
                    RuleRegion::MachineChecks
                } else {
                    RuleRegion::MachineInput
                };
                if wants(region) {
                    let piece = check.map(|(index, _)| document.check_piece(index));
                    visit(&RuleLine {
                        piece,
                        ..RuleLine::new(tokens, region, check.map(|it| *it.1))
                    });
                }
            }
        }
        if wants(RuleRegion::Assembly) || wants(RuleRegion::OtherChecks) {
            let all = document.fact(AssemblyChecks::of);
            let mut visit_all = |region, directives: &mut dyn Iterator<Item = &Directive>| {
                for directive in directives
                    .filter(|it| is_hit(it.pattern) && self.may_match_line(&text[it.pattern]))
                {
                    let tokens = Tokens::new(text, directive.pattern, directive.mode());
                    visit(&RuleLine::new(tokens, region, Some(*directive)));
                }
            };
            if wants(RuleRegion::Assembly) {
                visit_all(RuleRegion::Assembly, &mut all.directives(&self.definition.target));
            }
            if wants(RuleRegion::OtherChecks) {
                visit_all(RuleRegion::OtherChecks, &mut all.others());
            }
        }
        if wants(RuleRegion::Source) && document.settings().scope != Scope::Checks {
            let code = source_code(document);
            if code.iter().any(|&span| is_hit(span)) {
                visit(&RuleLine::new(Tokens::over(text, code, Mode::Ir), RuleRegion::Source, None));
            }
        }
        for command in
            document.commands().filter(|_| wants(RuleRegion::RunLines) && document.edits_checks())
        {
            // A word that a `DEFINE:` supplies stands elsewhere in the file.
            let mut words: Vec<_> = command.words.iter().map(|it| it.span.unquoted(text)).collect();
            words.sort_unstable();
            words.dedup();
            if words.iter().any(|&span| is_hit(span)) {
                visit(&RuleLine::new(
                    Tokens::over(text, words, Mode::Ir),
                    RuleRegion::RunLines,
                    None,
                ));
            }
        }
    }
}

/// The input that is not IR, in stretches without comments and without `;`, which the lexer would
/// take for the start of one.
fn source_code(document: &Document) -> Vec<Span> {
    let (text, regions) = (document.text(), document.regions());
    // A test shows how its language starts a comment.
    let mark = document.places("RUN:").next().or_else(|| document.places("CHECK").next());
    let leader =
        match mark.map_or(&b""[..], |at| text[line_around(text, at).start..at].trim_ascii()) {
            _ if matches!(document.kind(), FileKind::Ir | FileKind::Mir) => return Vec::new(),
            [] if document.kind() != FileKind::Source => return Vec::new(),
            [b'-', b'-', ..] => &b"--"[..],
            leader @ [b';' | b'#' | b'!' | b'%', ..] => &leader[..1],
            _ => b"//",
        };
    let (mut code, mut comment_end) = (Vec::new(), 0);
    let is_ir = |line: &Span| regions.modules.iter().any(|module| module.span.contains(line.start));
    for line in lines(text, Span::new(0, text.len())).filter(|line| !is_ir(line)) {
        let (mut start, mut is_quoted) = (line.start.max(comment_end), false);
        let mut offset = start;
        while offset < line.end {
            let rest = &text[offset..];
            let follows_name = offset > line.start && is_name_byte(text[offset - 1]);
            let skipped = match rest {
                [b'\\', ..] => {
                    offset += 1;
                    0
                }
                [b'"', ..] => {
                    is_quoted = !is_quoted;
                    0
                }
                _ if is_quoted => 0,
                _ if rest.starts_with(leader) && !(follows_name && leader.len() == 1) => {
                    line.end - offset
                }
                [b'/', b'*', ..] => find(rest, "*/").map_or(rest.len(), |end| end + 2),
                [b';', ..] => 1,
                _ => 0,
            };
            if skipped > 0 {
                code.push(Span::new(start, offset));
                (start, comment_end) = (offset + skipped, offset + skipped);
            }
            offset += skipped.max(1);
        }
        code.extend((start < line.end).then_some(Span::new(start, line.end)));
    }
    code
}
