//! Styled lines, wrapped to a width and set side by side.

use anstyle::{AnsiColor, Style};
use similar::{Algorithm, DiffTag};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::report::terminal::printable;
use crate::syntax::diff_slices;

pub(super) const PLAIN: Style = Style::new();
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const FAINT: Style = Style::new().dimmed();
pub(super) const RED: Style = AnsiColor::Red.on_default();
pub(super) const GREEN: Style = AnsiColor::Green.on_default();
pub(super) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(super) const CYAN: Style = AnsiColor::Cyan.on_default();

/// How far the rest of a wrapped line of code is indented.
const HANGING: usize = 4;

#[derive(Clone, Default)]
pub(super) struct StyledLine {
    pieces: Vec<(Style, String)>,
    is_code: bool,
}

impl StyledLine {
    pub fn new(style: Style, text: impl AsRef<str>) -> Self {
        Self::default().and(style, text)
    }

    /// A user's text cannot steer the terminal from here.
    pub fn and(mut self, style: Style, text: impl AsRef<str>) -> Self {
        self.pieces.push((style, printable(text.as_ref()).replace('\t', " ")));
        self
    }

    pub fn followed_by(mut self, other: Self) -> Self {
        self.pieces.extend(other.pieces);
        self
    }

    pub fn highlighted(self) -> Self {
        let text = String::from_iter(self.pieces.into_iter().map(|(_, text)| text));
        Self { pieces: vec![(PLAIN.invert(), text)], ..self }
    }

    /// Cut short if it is wider than `width`.
    pub fn fitted_within(mut self, width: usize) -> Self {
        if self.width() <= width {
            return self;
        }
        let mut used = 1;
        for (_, text) in &mut self.pieces {
            text.retain(|character| {
                used += character.width().unwrap_or(0);
                used <= width
            });
        }
        self.and(FAINT, if width == 0 { "" } else { "…" })
    }

    /// Cut short or padded to just that width.
    pub fn fitted(self, width: usize) -> Self {
        let line = self.fitted_within(width);
        let gap = " ".repeat(width.saturating_sub(line.width()));
        line.and(PLAIN, gap)
    }

    pub fn into_code(self) -> Self {
        Self { is_code: true, ..self }
    }

    pub fn width(&self) -> usize {
        self.pieces.iter().map(|(_, text)| text.width()).sum()
    }

    /// Breaks after a space where there is one.
    pub fn wrap(&self, width: usize) -> Vec<Self> {
        let indent = if self.is_code && width > 4 * HANGING { HANGING } else { 0 };
        let (mut rows, mut row, mut used) = (Vec::new(), Self::default(), 0);
        let mut start_row = |row: &mut Self, used: &mut usize| {
            rows.push(std::mem::replace(row, Self::new(PLAIN, " ".repeat(indent))));
            *used = indent;
        };
        for (style, text) in &self.pieces {
            for word in text.split_inclusive(' ') {
                let needed = word.trim_end().width();
                if used + needed > width && indent + needed <= width {
                    start_row(&mut row, &mut used);
                }
                for character in word.chars() {
                    let own = character.width().unwrap_or(0);
                    if used + own > width && character == ' ' {
                        continue;
                    } else if used + own > width {
                        start_row(&mut row, &mut used);
                    }
                    match row.pieces.last_mut() {
                        Some((last, text)) if last == style => text.push(character),
                        _ => row.pieces.push((*style, character.into())),
                    }
                    used += own;
                }
            }
        }
        rows.push(row);
        rows
    }

    pub fn render(&self, color: bool) -> String {
        let piece = |(style, text): &(Style, String)| match color {
            true => format!("{style}{text}{style:#}"),
            false => text.clone(),
        };
        self.pieces.iter().map(piece).collect()
    }
}

pub(super) fn wrap(lines: &[StyledLine], width: usize) -> Vec<StyledLine> {
    lines.iter().flat_map(|line| line.wrap(width)).collect()
}

pub(super) fn side_by_side(
    left: &[StyledLine],
    right: &[StyledLine],
    width: usize,
) -> Vec<StyledLine> {
    let half = (width - 3) / 2;
    let (left, right) = (wrap(left, half), wrap(right, half));
    let row = |index| {
        let [left, right]: [StyledLine; 2] =
            [&left, &right].map(|it| it.get(index).cloned().unwrap_or_default());
        left.fitted(half).and(FAINT, " │ ").followed_by(right)
    };
    (0..left.len().max(right.len())).map(row).collect()
}

/// A unified diff, with the words marked that differ between lines that replace each other.
pub(super) fn diff(text: &str) -> Vec<StyledLine> {
    let lines: Vec<&str> = text.lines().collect();
    let runs: Vec<&[&str]> = lines.chunk_by(|a, b| a.bytes().next() == b.bytes().next()).collect();
    let mut shown = Vec::new();
    for (index, run) in runs.iter().enumerate() {
        let (style, other, sign) = match run[0].bytes().next() {
            Some(b'-') => (RED, runs.get(index + 1), '+'),
            Some(b'+') => (GREEN, runs.get(index.wrapping_sub(1)), '-'),
            Some(b'@') => (CYAN, None, '@'),
            _ => (PLAIN, None, ' '),
        };
        let other = other.filter(|other| other.len() == run.len() && other[0].starts_with(sign));
        shown.extend(run.iter().enumerate().map(|(index, line)| match other {
            Some(other) => marked(style, line, other[index]).into_code(),
            // A hunk's header names its function, and the parameters would take rows.
            None if sign == '@' => {
                StyledLine::new(style, line.split('(').next().unwrap_or(line)).into_code()
            }
            None => StyledLine::new(style, line).into_code(),
        }));
    }
    shown
}

fn marked(style: Style, line: &str, partner: &str) -> StyledLine {
    let [own, other] =
        [line, partner].map(|it| Vec::from_iter(it[1..].split_inclusive([' ', '('])));
    let changes = diff_slices(Algorithm::Myers, &own, &other);
    changes.iter().fold(StyledLine::new(style, &line[..1]), |line, change| {
        let words = own[change.old_range()].concat();
        let (core, mark) = (words.trim_end(), change.tag() != DiffTag::Equal);
        line.and(if mark { style.invert() } else { style }, core).and(style, &words[core.len()..])
    })
}
