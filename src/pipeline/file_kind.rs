//! What a file's ending says about it.

use std::path::Path;
use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use super::FileKind;

/// Languages whose source may look like IR and must not be taken for it.
const LANGUAGES: &str = "\
    c cc cpp cppm cxx c++ h hh hpp hxx inl i ii m mm cl clcpp cu cuh hip ispc isph \
    d di rs swift sil swiftinterface zig go jl py pyi pyx mojo \
    f F for FOR ftn f77 F77 f90 F90 f95 F95 f03 F03 f08 F08 cuf CUF \
    adb ads c3 carbon chpl cob cr cs dart erl ex hs java kt lua ml nim odin pas pony scala sol v vala \
    mlir fir cir td s S asm nasm ptx wat \
    hlsl hlsli metal slang wgsl glsl frag vert comp geom tesc tese mesh task rgen rchit pipe spvasm spt";

impl FileKind {
    /// The kind of the file with this name.
    pub fn of(path: &Path) -> Self {
        static SOURCE: LazyLock<FxHashSet<&[u8]>> =
            LazyLock::new(|| LANGUAGES.split(' ').map(str::as_bytes).collect());
        let name = path.as_os_str().as_encoded_bytes();
        match name.rsplit(|&byte| byte == b'.').next().unwrap_or_default() {
            b"ll" => Self::Ir,
            b"mir" => Self::Mir,
            ending if SOURCE.contains(ending) => Self::Source,
            _ => Self::Other,
        }
    }
}
