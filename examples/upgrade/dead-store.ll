; RUN: opt -S -passes=dse %s | FileCheck %s

; Nothing can read a slot after its lifetime has ended.
; CHECK-LABEL: @scratch(
; CHECK:         call void @use(ptr %slot)
; CHECK-NEXT:    call void @llvm.lifetime.end
define void @scratch() {
  %slot = alloca i32
  call void @llvm.lifetime.start.p0(i64 4, ptr %slot)
  call void @use(ptr %slot)
  store i32 0, ptr %slot
  call void @llvm.lifetime.end.p0(i64 4, ptr %slot)
  ret void
}

declare void @use(ptr)
declare void @llvm.lifetime.start.p0(i64, ptr)
declare void @llvm.lifetime.end.p0(i64, ptr)
