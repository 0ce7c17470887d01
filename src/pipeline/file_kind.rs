//! What a file's ending says about it.

use std::path::Path;

use super::FileKind;

/// Languages whose source may look like IR and must not be taken for it.
const LANGUAGES: &[&str] = &[
    "c", "cc", "cpp", "cppm", "cxx", "h", "hh", "hpp", "i", "ii", "m", "mm", "cl", "clcpp", "cu",
    "hip", "hlsl", "d", "rs", "swift", "zig", "go", "jl", "py", "f", "f90", "f95", "F", "F90",
    "mlir", "fir", "td", "s", "S", "glsl", "frag", "vert", "comp", "geom", "tesc", "tese", "pipe",
    "spvasm", "spt",
];

impl FileKind {
    /// The kind of the file with this name.
    pub fn of(path: &Path) -> Self {
        let name = path.as_os_str().as_encoded_bytes();
        match name.rsplit(|&byte| byte == b'.').next().unwrap_or_default() {
            b"ll" => Self::Ir,
            b"mir" => Self::Mir,
            ending if LANGUAGES.iter().any(|known| known.as_bytes() == ending) => Self::Source,
            _ => Self::Other,
        }
    }
}
