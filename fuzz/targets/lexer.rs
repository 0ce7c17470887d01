//! In every mode, the tokens of any input join back to it, and brackets pair up both ways.
#![no_main]

use irmigrate::syntax::{Lexer, Mode, Span, Tokens};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let whole = Span::new(0, input.len());
    for mode in [Mode::Ir, Mode::Pattern, Mode::Regex] {
        let end = Lexer::new(input, whole, mode).fold(0, |position, token| {
            assert!(token.span().start == position && token.span().end > position);
            token.span().end
        });
        assert_eq!(end, input.len());

        let tokens = Tokens::new(input, whole, mode);
        for index in 0..tokens.len() {
            if let Some(partner) = tokens.partner(index) {
                assert_eq!(tokens.partner(partner), Some(index));
            }
        }
    }
});
