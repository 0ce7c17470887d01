; RUN: opt -S %s | FileCheck %s

%opencl.image2d_ro_t = type opaque

; CHECK: define spir_kernel void @sample(%opencl.image2d_ro_t addrspace(1)* %image)
define spir_kernel void @sample(%opencl.image2d_ro_t addrspace(1)* %image) {
  ret void
}
