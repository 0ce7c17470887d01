//! What `tools/derive` found by running each release beside the one before, as one index from a
//! name to its rows in all releases. `migrations/tables/derived/README.md` gives the format.

use memchr::memmem;
use rustc_hash::FxHashMap;
use std::sync::OnceLock;

/// The number and the text of each table.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/derived.rs"));

/// The rows of one kind. They are indexed when they are first asked for.
pub(super) struct DerivedTable {
    kind: &'static str,
    by_key: OnceLock<FxHashMap<&'static [u8], Vec<DerivedRow>>>,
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
    /// Those after its kind, of which the first is the key. Those past the last are empty.
    pub fields: [&'static str; 6],
}

impl DerivedTable {
    const fn new(kind: &'static str) -> Self {
        Self { kind, by_key: OnceLock::new() }
    }

    /// Reads all rows, from the oldest release. The lines of one kind stand together.
    pub fn read(&self) -> impl Iterator<Item = DerivedRow> {
        FILES.iter().flat_map(|&(name, text)| {
            let release = name.parse().expect("a table is named after its release");
            let start = memmem::find(text.as_bytes(), format!("\n{}\t", self.kind).as_bytes());
            let lines = text[start.map_or(text.len(), |it| it + 1)..].lines();
            lines.map_while(|line| line.strip_prefix(self.kind)?.strip_prefix('\t')).map(
                move |line| {
                    let mut fields = line.split('\t');
                    DerivedRow {
                        release,
                        fields: std::array::from_fn(|_| fields.next().unwrap_or_default()),
                    }
                },
            )
        })
    }

    /// The rows with this key, from the oldest release.
    pub fn rows(&'static self, key: &[u8]) -> &'static [DerivedRow] {
        let index = self.by_key.get_or_init(|| {
            let mut index = FxHashMap::<_, Vec<_>>::default();
            for row in self.read() {
                index
                    .entry(row.fields[0].as_bytes())
                    .or_insert_with(|| Vec::with_capacity(1))
                    .push(row);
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
        for end in [name.len()].into_iter().chain(memchr::memrchr_iter(b'.', name)) {
            for row in self.rows(&name[..end]) {
                if found.iter().all(|longer| longer.release != row.release) {
                    found.push(row);
                }
            }
        }
        found
    }
}
