; RUN: opt -S -passes=instcombine %s | FileCheck %s

; The address of a field becomes an offset in bytes.
; CHECK-LABEL: @second(
; CHECK-NEXT:    [[FIELD:%.*]] = getelementptr inbounds i8, ptr %pair, i64 4
; CHECK-NEXT:    load i32, ptr [[FIELD]]
define i32 @second(ptr %pair) {
  %field = getelementptr inbounds { i32, i32 }, ptr %pair, i32 0, i32 1
  %value = load i32, ptr %field
  ret i32 %value
}
