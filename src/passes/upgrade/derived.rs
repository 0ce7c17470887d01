//! What `tools/derive` found by running each release beside the one before.
//! `migrations/tables/derived/README.md` gives the format.

use std::sync::OnceLock;

/// The number and the text of each table.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/derived.rs"));

/// The sorted lines of one release's table. Nothing is parsed until it is asked for.
#[derive(Clone, Copy)]
pub(super) struct Table {
    pub release: u32,
    lines: &'static [&'static str],
}

/// The fields of a line after its kind. Those past the last are empty.
#[derive(Clone, Copy)]
pub(super) struct Fields(&'static str);

impl Fields {
    pub fn get(self, index: usize) -> &'static str {
        self.0.split('\t').nth(index).unwrap_or_default()
    }
}

impl Table {
    /// The tables of all releases, from the oldest.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..FILES.len()).map(Self::load)
    }

    pub fn of(release: u32) -> Option<Self> {
        FILES.iter().position(|(name, _)| name.parse() == Ok(release)).map(Self::load)
    }

    fn load(index: usize) -> Self {
        static LINES: [OnceLock<Vec<&str>>; FILES.len()] = [const { OnceLock::new() }; FILES.len()];
        let (name, text) = FILES[index];
        let lines = LINES[index].get_or_init(|| text.lines().skip(1).collect());
        Self { release: name.parse().expect("a table is named after its release"), lines }
    }

    /// The lines that start with `kind`, which has its tab.
    fn of_kind(self, kind: &str) -> &'static [&'static str] {
        let rest = &self.lines[self.lines.partition_point(|&line| line < kind)..];
        &rest[..rest.partition_point(|line| line.starts_with(kind))]
    }

    pub fn rows(self, kind: &str) -> impl Iterator<Item = Fields> + use<> {
        let start = kind.len() + 1;
        self.of_kind(&format!("{kind}\t")).iter().map(move |line| Fields(&line[start..]))
    }

    pub fn row(self, kind: &str, key: &[u8]) -> Option<Fields> {
        let head = |line: &'static str| {
            let (own, fields) = line.split_once('\t').unwrap_or_default();
            (own, Fields(fields).get(0).as_bytes())
        };
        let found = self.lines.binary_search_by_key(&(kind, key), |line| head(line)).ok()?;
        Some(Fields(&self.lines[found][kind.len() + 1..]))
    }

    /// The row for the longest start of a dotted name.
    pub fn row_by_prefix(self, kind: &str, name: &[u8]) -> Option<Fields> {
        let ends = memchr::memrchr_iter(b'.', name);
        [name.len()].into_iter().chain(ends).find_map(|end| self.row(kind, &name[..end]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_found_by_its_key() {
        for table in Table::all() {
            for line in table.lines {
                let (kind, fields) = line.split_once('\t').unwrap();
                let found = table.row(kind, Fields(fields).get(0).as_bytes());
                assert_eq!(found.map(|it| it.0), Some(fields), "LLVM {}", table.release);
            }
        }
        assert!(
            Table::of(23).unwrap().row_by_prefix("intrinsic", b"llvm.returnaddress.x").is_some()
        );
    }
}
