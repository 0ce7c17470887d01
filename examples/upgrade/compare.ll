; RUN: opt -S -passes=instcombine %s | FileCheck %s

; A three-way comparison needs no branch.
; CHECK-LABEL: @order(
; CHECK-NEXT:    [[ABOVE:%.*]] = icmp sgt i32 %a, %b
; CHECK-NEXT:    [[BELOW:%.*]] = icmp slt i32 %a, %b
; CHECK-NEXT:    [[ONE:%.*]] = zext i1 [[ABOVE]] to i32
; CHECK-NEXT:    [[ORDER:%.*]] = select i1 [[BELOW]], i32 -1, i32 [[ONE]]
; CHECK-NEXT:    ret i32 [[ORDER]]
define i32 @order(i32 %a, i32 %b) {
  %above = icmp sgt i32 %a, %b
  %below = icmp slt i32 %a, %b
  %one = zext i1 %above to i32
  %order = select i1 %below, i32 -1, i32 %one
  ret i32 %order
}
