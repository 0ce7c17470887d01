; RUN: opt -S -passes=mem2reg %s | FileCheck %s

; CHECK-LABEL: @same(
; CHECK-NEXT:    ret i32 %x
define i32 @same(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %value = load i32, ptr %slot
  ret i32 %value
}
