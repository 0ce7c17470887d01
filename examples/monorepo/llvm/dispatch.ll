; RUN: llc -mtriple=x86_64-linux < %s | FileCheck %s

; CHECK-LABEL: dispatch:
; CHECK: jmpq *(%rdi)
define void @dispatch(void ()** %table) {
  %target = load void ()*, void ()** %table
  tail call void %target()
  ret void
}
