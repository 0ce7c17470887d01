//! What `tools/derive` found by running each release beside the one before, as one index from a
//! name to its rows in all releases. `migrations/tables/derived/README.md` gives the format.

use memchr::memmem;
use rustc_hash::FxHashMap;
use std::ops::RangeBounds;
use std::sync::OnceLock;

/// The number and the text of each table.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/derived.rs"));

/// The start of each key in the tables that are about intrinsics.
const INTRINSIC: &str = "llvm.";

type RowsByKey = FxHashMap<&'static [u8], Vec<DerivedRow>>;

/// The rows of one kind. They are indexed when they are first asked for, and those of intrinsics by
/// the letter after `llvm.`, so that a run on one small file reads few of them.
pub(super) struct DerivedTable {
    kind: &'static str,
    parts: [OnceLock<RowsByKey>; 27],
}

pub(super) static INTRINSICS: DerivedTable = DerivedTable::new("intrinsic");
pub(super) static FUNCTION_ATTRIBUTE_LABELS: DerivedTable =
    DerivedTable::new("function-attributes-of");
pub(super) static FUNCTION_ATTRIBUTES: DerivedTable = DerivedTable::new("function-attributes");
pub(super) static VALUE_ATTRIBUTE_LABELS: DerivedTable = DerivedTable::new("value-attributes-of");
pub(super) static VALUE_ATTRIBUTES: DerivedTable = DerivedTable::new("value-attributes");
pub(super) static PASSES: DerivedTable = DerivedTable::new("pass");
pub(super) static MACHINE_PASSES: DerivedTable = DerivedTable::new("machine-pass");
pub(super) static FLAGS: DerivedTable = DerivedTable::new("flag");
pub(super) static NEW_FLAGS: DerivedTable = DerivedTable::new("new-flag");
pub(super) static DRIVER_FLAGS: DerivedTable = DerivedTable::new("clang-flag");
pub(super) static FRONT_END_FLAGS: DerivedTable = DerivedTable::new("cc1-flag");
pub(super) static FEATURES: DerivedTable = DerivedTable::new("feature");
pub(super) static PROCESSORS: DerivedTable = DerivedTable::new("processor");
pub(super) static STRING_ATTRIBUTES: DerivedTable = DerivedTable::new("string-attribute");
pub(super) static MACHINE_OPCODES: DerivedTable = DerivedTable::new("machine-opcode");

#[derive(Clone, Copy)]
pub(super) struct DerivedRow {
    pub release: u32,
    /// The columns after the kind. The first is the key, and those that the row lacks are empty.
    pub fields: [&'static str; 6],
}

impl DerivedTable {
    const fn new(kind: &'static str) -> Self {
        Self { kind, parts: [const { OnceLock::new() }; 27] }
    }

    /// Reads the rows whose keys have this start, from the oldest of the `releases`.
    pub fn read(&self, start: &str, releases: impl RangeBounds<u32>) -> Vec<DerivedRow> {
        let (heading, mut rows) = (format!("\n{}\t{start}", self.kind), Vec::new());
        for (name, text) in FILES {
            let release = name.parse().expect("a table is named after its release");
            let find = || memmem::find(text.as_bytes(), heading.as_bytes());
            let Some(first) = releases.contains(&release).then(find).flatten() else { continue };
            // The lines are sorted, so these stand together.
            for line in text[first + 1..].lines().take_while(|line| line.starts_with(&heading[1..]))
            {
                let mut fields = line[self.kind.len() + 1..].split('\t');
                let fields = std::array::from_fn(|_| fields.next().unwrap_or_default());
                rows.push(DerivedRow { release, fields });
            }
        }
        rows
    }

    /// The rows with this key, from the oldest release.
    pub fn rows(&'static self, key: &[u8]) -> &'static [DerivedRow] {
        let (part, start) = match key.strip_prefix(INTRINSIC.as_bytes()) {
            Some([letter @ b'a'..=b'z', ..]) => {
                (usize::from(letter - b'a') + 1, &key[..=INTRINSIC.len()])
            }
            _ => (0, &b""[..]),
        };
        let index = self.parts[part].get_or_init(|| {
            let mut index = RowsByKey::default();
            for row in self.read(&String::from_utf8_lossy(start), ..) {
                index.entry(row.fields[0].as_bytes()).or_default().push(row);
            }
            index
        });
        index.get(key).map_or(&[], Vec::as_slice)
    }

    pub fn row(&'static self, release: u32, key: &[u8]) -> Option<&'static DerivedRow> {
        self.rows(key).iter().find(|row| row.release == release)
    }

    /// For each release that has one, the row for the longest start of a dotted name.
    pub fn rows_by_prefix(&'static self, name: &[u8]) -> Vec<&'static DerivedRow> {
        let mut found = Vec::<&DerivedRow>::new();
        let ends = [name.len()].into_iter().chain(memchr::memrchr_iter(b'.', name));
        for end in ends.filter(|&end| end > INTRINSIC.len()) {
            for row in self.rows(&name[..end]) {
                if found.iter().all(|longer| longer.release != row.release) {
                    found.push(row);
                }
            }
        }
        found
    }
}
