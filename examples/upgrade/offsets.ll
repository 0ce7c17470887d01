; RUN: opt -S -passes=instcombine %s | FileCheck %s

; Two steps through an array merge into one.
; CHECK-LABEL: @skip_five(
; CHECK-NEXT:    [[END:%.*]] = getelementptr inbounds i8, ptr %text, i64 5
; CHECK-NEXT:    ret ptr [[END]]
define ptr @skip_five(ptr %text) {
  %middle = getelementptr inbounds i8, ptr %text, i64 2
  %end = getelementptr inbounds i8, ptr %middle, i64 3
  ret ptr %end
}
