//! Parses and evaluates FileCheck's numeric blocks, `[[#%x,NAME:EXPRESSION]]`, of which each part
//! may be missing.

use super::PatternError;
use super::pattern::name_length;
use crate::syntax::{NESTING_LIMIT, Span};

const MALFORMED: PatternError = PatternError::Invalid("a numeric expression is not valid");
/// Releases of FileCheck differ in how wide their numbers are.
const TOO_LARGE: PatternError = PatternError::Unsure("a number does not fit in 64 bits");

/// How a number is written, as in `%#.8x`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NumberFormat {
    /// `u`, `d`, `x` or `X`.
    conversion: u8,
    precision: usize,
    has_prefix: bool,
}

impl NumberFormat {
    pub const UNSIGNED: Self = Self { conversion: b'u', precision: 0, has_prefix: false };

    fn prefix(self) -> &'static str {
        if self.has_prefix { "0x" } else { "" }
    }

    /// A regex for any number in this format.
    pub fn regex(self) -> Vec<u8> {
        let (sign, letters) = match self.conversion {
            b'd' => ("-?", ""),
            b'x' => ("", "a-f"),
            b'X' => ("", "A-F"),
            _ => ("", ""),
        };
        let digits = match self.precision {
            0 => format!("[0-9{letters}]+"),
            least => format!("([1-9{letters}][0-9{letters}]*)?[0-9{letters}]{{{least}}}"),
        };
        [sign, self.prefix(), &digits].concat().into_bytes()
    }

    pub fn write(self, value: i128) -> Result<Vec<u8>, PatternError> {
        let (magnitude, width) = (value.unsigned_abs(), self.precision);
        let digits = match self.conversion {
            b'u' | b'x' | b'X' if value < 0 => {
                return Err(PatternError::Invalid("an unsigned expression is negative"));
            }
            b'x' => format!("{magnitude:0width$x}"),
            b'X' => format!("{magnitude:0width$X}"),
            _ => format!("{magnitude:0width$}"),
        };
        Ok([if value < 0 { "-" } else { "" }, self.prefix(), &digits].concat().into_bytes())
    }

    /// The value of a text that [`Self::regex`] matched.
    pub fn read(self, written: &[u8]) -> Result<i128, PatternError> {
        let radix = if self.conversion.eq_ignore_ascii_case(&b'x') { 16 } else { 10 };
        integer(&written[self.prefix().len()..], radix).ok_or(TOO_LARGE).and_then(fitting)
    }
}

fn integer(digits: &[u8], radix: u32) -> Option<i128> {
    i128::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}

fn fitting(value: i128) -> Result<i128, PatternError> {
    (i128::from(i64::MIN)..=u64::MAX.into()).contains(&value).then_some(value).ok_or(TOO_LARGE)
}

type NumericOperator = fn(i128, i128) -> Option<i128>;

#[derive(Clone, Copy, Debug)]
enum NumericTerm {
    Literal(i128),
    /// A variable's name, or `@LINE`.
    Variable(Span),
    Operation(NumericOperator),
}

/// A numeric block of a pattern.
#[derive(Clone, Debug, Default)]
pub struct Numeric {
    format: Option<NumberFormat>,
    /// The name of the variable that it defines.
    pub(crate) defined: Option<Span>,
    /// In postfix order. Empty if any number will do.
    expression: Vec<NumericTerm>,
}

impl Numeric {
    /// Reads what follows the `#` of a block.
    pub(super) fn parse(text: &[u8], span: Span) -> Result<Self, PatternError> {
        let mut parser =
            NumericParser { text: &text[..span.end], offset: span.start, terms: Vec::new() };
        parser.block().ok_or(MALFORMED)
    }

    /// Whether it demands one value.
    pub(crate) fn has_expression(&self) -> bool {
        !self.expression.is_empty()
    }

    /// The names of the variables that it reads, and each `@LINE`.
    pub(crate) fn used(&self) -> impl Iterator<Item = Span> + '_ {
        self.expression.iter().filter_map(|term| match term {
            NumericTerm::Variable(name) => Some(*name),
            _ => None,
        })
    }

    /// The value that it demands, if any, and the format in which it matches.
    pub(super) fn evaluate(
        &self,
        value_of: impl Fn(Span) -> Result<(i128, NumberFormat), PatternError>,
    ) -> Result<(Option<i128>, NumberFormat), PatternError> {
        let (mut stack, mut format) = (Vec::new(), self.format);
        for &term in &self.expression {
            let value = match term {
                NumericTerm::Literal(value) => value,
                NumericTerm::Variable(name) => {
                    let (value, own) = value_of(name)?;
                    if *format.get_or_insert(own) != own && self.format.is_none() {
                        return Err(PatternError::Invalid("an expression mixes formats"));
                    }
                    value
                }
                NumericTerm::Operation(apply) => {
                    let (right, left) = stack.pop().zip(stack.pop()).ok_or(MALFORMED)?;
                    apply(left, right).ok_or(PatternError::Invalid("an expression has no value"))?
                }
            };
            stack.push(fitting(value)?);
        }
        Ok((stack.pop(), format.unwrap_or(NumberFormat::UNSIGNED)))
    }
}

struct NumericParser<'a> {
    text: &'a [u8],
    offset: usize,
    terms: Vec<NumericTerm>,
}

impl<'a> NumericParser<'a> {
    /// What is left, past any blanks.
    fn rest(&mut self) -> &'a [u8] {
        let rest = self.text[self.offset..].trim_ascii_start();
        self.offset = self.text.len() - rest.len();
        rest
    }

    fn take(&mut self, length: usize) -> Span {
        self.offset += length;
        Span::new(self.offset - length, self.offset)
    }

    fn eat(&mut self, token: &str) -> Option<Span> {
        self.rest().starts_with(token.as_bytes()).then(|| self.take(token.len()))
    }

    fn run_of(&mut self, wanted: fn(&u8) -> bool) -> &'a [u8] {
        let length = self.rest().iter().take_while(|byte| wanted(byte)).count();
        &self.text[self.take(length)]
    }

    fn name(&mut self) -> Option<Span> {
        let length = name_length(self.rest());
        (length > 0).then(|| self.take(length))
    }

    fn block(&mut self) -> Option<Numeric> {
        let mut numeric = Numeric::default();
        if self.eat("%").is_some() {
            numeric.format = Some(self.format()?);
            self.eat(",")?;
        }
        if self.rest().contains(&b':') {
            numeric.defined = Some(self.name()?);
            self.eat(":")?;
        }
        if self.eat("==").is_some() || !self.rest().is_empty() {
            self.sum(0)?;
        }
        numeric.expression = std::mem::take(&mut self.terms);
        self.rest().is_empty().then_some(numeric)
    }

    fn format(&mut self) -> Option<NumberFormat> {
        let mut format =
            NumberFormat { has_prefix: self.eat("#").is_some(), ..NumberFormat::UNSIGNED };
        if self.eat(".").is_some() {
            format.precision =
                u8::try_from(integer(self.run_of(u8::is_ascii_digit), 10)?).ok()?.into();
        }
        match self.run_of(u8::is_ascii_alphabetic) {
            [conversion @ (b'x' | b'X')] => format.conversion = *conversion,
            _ if format.has_prefix => return None,
            [conversion @ (b'u' | b'd')] => format.conversion = *conversion,
            [] => {}
            _ => return None,
        }
        Some(format)
    }

    fn sum(&mut self, depth: usize) -> Option<()> {
        if depth >= NESTING_LIMIT {
            return None;
        }
        self.operand(depth)?;
        loop {
            let operation: NumericOperator = match self.rest() {
                [b'+', ..] => i128::checked_add,
                [b'-', ..] => i128::checked_sub,
                _ => return Some(()),
            };
            self.take(1);
            self.operand(depth)?;
            self.terms.push(NumericTerm::Operation(operation));
        }
    }

    fn operand(&mut self, depth: usize) -> Option<()> {
        if self.eat("(").is_some() {
            self.sum(depth + 1)?;
            self.eat(")")?;
            return Some(());
        }
        let term = match self.eat("@LINE").or_else(|| self.name()) {
            Some(name) if self.eat("(").is_some() => self.call(name, depth + 1)?,
            Some(name) => NumericTerm::Variable(name),
            None => self.literal()?,
        };
        self.terms.push(term);
        Some(())
    }

    fn call(&mut self, function: Span, depth: usize) -> Option<NumericTerm> {
        for closer in [",", ")"] {
            self.sum(depth)?;
            self.eat(closer)?;
        }
        Some(NumericTerm::Operation(match &self.text[function] {
            b"add" => i128::checked_add,
            b"sub" => i128::checked_sub,
            b"mul" => i128::checked_mul,
            b"div" => i128::checked_div,
            b"max" => |left, right| Some(left.max(right)),
            b"min" => |left, right| Some(left.min(right)),
            _ => return None,
        }))
    }

    fn literal(&mut self) -> Option<NumericTerm> {
        let sign = if self.eat("-").is_some() { -1 } else { 1 };
        let magnitude = match self.run_of(u8::is_ascii_alphanumeric) {
            [b'0', b'x' | b'X', digits @ ..] => integer(digits, 16),
            [b'0', b'b' | b'B', digits @ ..] => integer(digits, 2),
            digits @ [b'0', ..] => integer(digits, 8),
            digits => integer(digits, 10),
        };
        Some(NumericTerm::Literal(sign * magnitude?))
    }
}
