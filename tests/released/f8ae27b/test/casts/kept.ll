define i16 @half(i8* %p) {
  %q = bitcast i8* %p to i16*
  %v = load i16, i16* %q
  ret i16 %v
}
