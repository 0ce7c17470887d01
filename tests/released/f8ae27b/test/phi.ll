define i32* @pick(i8* %p) {
entry:
  %q = bitcast i8* %p to i32*
  br label %next
next:
  %r = phi i32* [ %q, %entry ]
  ret i32* %r
}
