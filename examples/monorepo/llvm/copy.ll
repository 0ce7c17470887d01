; RUN: opt -S -passes=mem2reg %s | FileCheck %s

; The C source took a void *; prose like this stays as it is.
declare void @llvm.memcpy.p0i8.p0i8.i64(i8*, i8*, i64, i1)

; CHECK-LABEL: define i32 @copy(i32* %to, i8* %from)
; CHECK-NEXT:    [[BYTES:%.*]] = bitcast i32* %to to i8*
; CHECK-NEXT:    call void @llvm.memcpy.p0i8.p0i8.i64(i8* [[BYTES]], i8* %from, i64 4, i1 false)
; CHECK-NEXT:    [[VALUE:%.*]] = load i32, i32* %to
; CHECK-NEXT:    ret i32 [[VALUE]]
define i32 @copy(i32* %to, i8* %from) {
  %1 = bitcast i32* %to to i8*
  call void @llvm.memcpy.p0i8.p0i8.i64(i8* %1, i8* %from, i64 4, i1 false)
  %2 = load i32, i32* %to
  ret i32 %2
}
