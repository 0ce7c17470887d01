// RUN: %clang_cc1 -no-opaque-pointers -triple x86_64-linux -emit-llvm %s -o - | FileCheck %s

// CHECK-LABEL: define{{.*}} i32 @first(i8* noundef %list)
// CHECK: [[LIST:%.*]] = load i8*, i8** %list.addr
// CHECK-NEXT: [[ITEMS:%.*]] = bitcast i8* [[LIST]] to i32*
// CHECK-NEXT: load i32, i32* [[ITEMS]]
int first(void *list) { return *(int *)list; }
