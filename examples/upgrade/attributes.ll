; RUN: opt -S -passes=function-attrs %s | FileCheck %s

; A pointer that is only read does not escape.
; CHECK: define i32 @peek(ptr nocapture readonly %p)
define i32 @peek(ptr %p) {
  %value = load i32, ptr %p
  ret i32 %value
}
