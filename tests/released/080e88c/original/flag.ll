; RUN: opt -S < %s | sed -f %S/compiler.sed | FileCheck %s
; CHECK: @widen(i8* %p, i8 %x)
; CHECK: %w = zext i8 %x to i32
define i32 @widen(i8* %p, i8 %x) {
  %w = zext i8 %x to i32
  ret i32 %w
}
