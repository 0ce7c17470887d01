; RUN: opt -S < %s | sed -f %S/compiler.sed | FileCheck %s
; CHECK: %s = add i8 %x, %y
define i8 @sum(i8 %x, i8 %y) {
  %s = add i8 %x, %y
  ret i8 %s
}
