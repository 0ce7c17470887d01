//! FileCheck's regular expressions, which are POSIX extended ones.

use crate::checks::PatternError;
use crate::syntax::{contains, find};
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::{start, syntax};
use regex_automata::{Anchored, MatchKind};
use regex_syntax::hir::literal::{Extractor, Literal};
use regex_syntax::hir::{Hir, HirKind};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::fmt::Write;
use std::rc::Rc;

const MALFORMED: PatternError = PatternError::Invalid("a regex is not valid");
const TOO_COMPLEX: PatternError = PatternError::Unsure("a regex is too complex");

/// A tree's tests share a few hundred regexes. Past this many, the known ones are forgotten.
const MOST_KNOWN: usize = 1024;
/// The most bytes that one regex may compile to.
const LARGEST_AUTOMATON: usize = 1 << 20;

type Known = FxHashMap<Vec<u8>, Result<Rc<Regex>, PatternError>>;

thread_local! {
    /// Those that heed case, and those that ignore it.
    static KNOWN: RefCell<[Known; 2]> = RefCell::default();
}

pub(crate) struct Regex {
    automaton: DFA,
    cache: RefCell<Cache>,
    /// Whether it can match a line feed.
    pub spans_lines: bool,
}

impl Regex {
    /// Compiles `posix`, once for each thread.
    pub fn new(posix: &[u8], ignore_case: bool) -> Result<Rc<Self>, PatternError> {
        KNOWN.with_borrow_mut(|known| {
            let known = &mut known[usize::from(ignore_case)];
            if let Some(regex) = known.get(posix) {
                return regex.clone();
            } else if known.len() == MOST_KNOWN {
                known.clear();
            }
            let regex = Self::compile(posix, ignore_case).map(Rc::new);
            known.insert(posix.to_vec(), regex.clone());
            regex
        })
    }

    fn compile(posix: &[u8], ignore_case: bool) -> Result<Self, PatternError> {
        let syntax = syntax::Config::new().unicode(false).utf8(false).multi_line(true);
        let automaton = DFA::builder()
            .configure(DFA::config().match_kind(MatchKind::All))
            .syntax(syntax.case_insensitive(ignore_case))
            .thompson(thompson::Config::new().utf8(false).nfa_size_limit(Some(LARGEST_AUTOMATON)))
            .build(&translate(posix)?)
            .map_err(|_| TOO_COMPLEX)?;
        let spans_lines = ["[:space:]", "[:cntrl:]", "\n"].iter().any(|it| contains(posix, it));
        Ok(Self { cache: RefCell::new(automaton.create_cache()), automaton, spans_lines })
    }

    /// The one text that `posix` matches, if it has no operator.
    pub fn plain(posix: &[u8]) -> Option<Vec<u8>> {
        match parse(&translate(posix).ok()?)?.into_kind() {
            HirKind::Literal(literal) => Some(literal.0.into()),
            _ => None,
        }
    }

    /// The texts that `posix` matches, if there are few. One of which only the start is known ends
    /// in a NUL. A lone `.` is taken for a dot, as the names of intrinsics are mostly written.
    pub fn texts(posix: &[u8]) -> Option<Vec<Vec<u8>>> {
        let rust = translate(posix).ok()?.replace(r".\x", r"\.\x").replace(".(", r"\.(");
        let starts = Extractor::new().extract(&parse(&rust)?);
        let text = |it: &Literal| [it.as_bytes(), if it.is_exact() { b"" } else { b"\0" }].concat();
        Some(starts.literals()?.iter().map(text).collect())
    }

    /// Calls `found` with the end of each match that starts at `start`, from the shortest to the
    /// longest. Returns how many bytes it read.
    pub fn each_end(
        &self,
        text: &[u8],
        start: usize,
        mut found: impl FnMut(usize),
    ) -> Result<usize, PatternError> {
        let (automaton, cache) = (&self.automaton, &mut *self.cache.borrow_mut());
        let before = text[..start].last().copied();
        let from = start::Config::new().anchored(Anchored::Yes).look_behind(before);
        let mut state = automaton.start_state(cache, &from).map_err(|_| TOO_COMPLEX)?;
        // The automaton tells of a match one byte after its end.
        for (read, &byte) in text[start..].iter().enumerate() {
            state = automaton.next_state(cache, state, byte).map_err(|_| TOO_COMPLEX)?;
            if state.is_match() {
                found(start + read);
            } else if state.is_dead() {
                return Ok(read);
            }
        }
        if automaton.next_eoi_state(cache, state).map_err(|_| TOO_COMPLEX)?.is_match() {
            found(text.len());
        }
        Ok(text.len() - start)
    }

    /// Whether it matches all of `text`.
    pub fn matches(&self, text: &[u8]) -> bool {
        let mut longest = None;
        self.each_end(text, 0, |end| longest = Some(end)).is_ok() && longest == Some(text.len())
    }
}

fn parse(rust: &str) -> Option<Hir> {
    regex_syntax::ParserBuilder::new().unicode(false).utf8(false).build().parse(rust).ok()
}

/// The same regex in the crate's syntax. A backslash only ever quotes the next byte.
fn translate(mut posix: &[u8]) -> Result<String, PatternError> {
    let mut rust = String::new();
    // `last` is the operator before this place, or `a` after an operand.
    let (mut depth, mut last) = (0usize, b'(');
    while let [byte, rest @ ..] = posix {
        let (is_empty, repeats) = (matches!(last, b'(' | b'|'), last == b'a');
        (posix, last) = match (byte, rest) {
            (b'\\', [b'1'..=b'9', ..]) => {
                return Err(PatternError::Unsure("a regex refers to a group"));
            }
            (b'\\', [quoted, rest @ ..]) => (push_byte(&mut rust, *quoted, rest), b'a'),
            (b'[', _) => (translate_class(rest, &mut rust)?, b'a'),
            (b'(', _) => {
                depth += 1;
                (push_text(&mut rust, b"(?:", rest), b'(')
            }
            (b')', _) if depth > 0 && last != b'|' => {
                depth -= 1;
                (push_text(&mut rust, b")", rest), b'a')
            }
            (b'{', [b'0'..=b'9', ..]) if repeats => {
                let length = find(posix, "}").ok_or(MALFORMED)? + 1;
                (push_text(&mut rust, &posix[..length], &posix[length..]), b'*')
            }
            (b'*' | b'+' | b'?', _) if repeats => (push_text(&mut rust, &[*byte], rest), b'*'),
            (b'|', _) if !is_empty => (push_text(&mut rust, b"|", rest), b'|'),
            (b'^', _) => (push_text(&mut rust, b"^", rest), b'^'),
            (b'.' | b'$', _) => (push_text(&mut rust, &[*byte], rest), b'a'),
            (b'\\' | b')' | b'*' | b'+' | b'?' | b'|', _) | (b'{', [b'0'..=b'9', ..]) => {
                return Err(MALFORMED);
            }
            _ => (push_byte(&mut rust, *byte, rest), b'a'),
        };
    }
    if depth > 0 || last == b'|' { Err(MALFORMED) } else { Ok(rust) }
}

/// Translates what follows a `[`, and returns what follows the `]`. No byte is special in between.
fn translate_class<'a>(posix: &'a [u8], rust: &mut String) -> Result<&'a [u8], PatternError> {
    let mut rest = match posix {
        [b'[', b':', b'<' | b'>', ..] => {
            return Err(PatternError::Unsure("a regex has a word boundary"));
        }
        [b'^', rest @ ..] => push_text(rust, br"[^\n", rest),
        _ => push_text(rust, b"[", posix),
    };
    let members = rest.len();
    loop {
        rest = match rest {
            [] => return Err(MALFORMED),
            [b']', after @ ..] if rest.len() < members => return Ok(push_text(rust, b"]", after)),
            [b'[', b':', ..] => {
                let length = find(rest, ":]").ok_or(MALFORMED)? + 2;
                push_text(rust, &rest[..length], &rest[length..])
            }
            [b'[', b'.' | b'=', ..] => {
                return Err(PatternError::Unsure("a regex names a character"));
            }
            [b'-', next, ..] if *next != b']' && rest.len() < members => return Err(MALFORMED),
            [low, b'-', high, after @ ..] if *high != b']' => {
                if low > high {
                    return Err(MALFORMED);
                }
                push_byte(rust, *low, after);
                rust.push('-');
                push_byte(rust, *high, after)
            }
            [byte, after @ ..] => push_byte(rust, *byte, after),
        };
    }
}

fn push_text<'a>(rust: &mut String, text: &[u8], rest: &'a [u8]) -> &'a [u8] {
    rust.push_str(&String::from_utf8_lossy(text));
    rest
}

fn push_byte<'a>(rust: &mut String, byte: u8, rest: &'a [u8]) -> &'a [u8] {
    write!(rust, r"\x{byte:02x}").expect("a string takes any text");
    rest
}
