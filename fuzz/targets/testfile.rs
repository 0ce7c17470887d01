//! Any input can be cut into RUN lines, checks and modules, and reading it changes nothing.
#![no_main]

use irmigrate::document::{Document, FileKind, Settings};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for kind in [FileKind::Ir, FileKind::Mir, FileKind::Source, FileKind::Other] {
        let settings = Settings::default();
        let document = Document::new(input, kind, &settings);
        for piece in document.pieces(&["*", " ", "%", "@"]) {
            assert!(piece.span.start <= piece.span.end && piece.span.end <= input.len());
            document.tokens(&piece);
        }
        assert_eq!(document.finish().output, None);
    }
});
