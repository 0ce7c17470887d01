//! Code blocks of documents.

use crate::check;

#[test]
fn markdown_blocks_count_in_lists_and_quotations_but_not_in_other_blocks() {
    check(
        "a.md",
        "\
1. An `i8*`:

   ```LLVM title=\"a\"
   %v = load i8, «i8*|ptr» %p
   ```

> ~~~llvm
> declare void @llvm.a.«p0i8(i8*|p0(ptr»)
«> declare void @llvm.a.p0i16(i16*)
|»>
> ~~~

````markdown
```llvm
declare void @f(i8*)
```
````

    ```llvm
    declare void @f(i8*)
    ```

```
; RUN: opt -S %s | FileCheck %s
; CHECK: @f(i8*)
declare void @f(i8*)
```

```{code-block} llvm
:caption: i8*
declare void @f(«i8*|ptr»)
",
    );
}

#[test]
fn rst_blocks_end_with_their_indentation() {
    check(
        "a.rst",
        "\
* .. code-block:: llvm
     :caption: An i8* here

     %v = load i8, «i8*|ptr» %p

  store i8 0, i8* %p

Of no language::

   %v = load i8, i8* %p

.. code-block:: rst

   .. code-block:: llvm

      %v = load i8, i8* %p

.. highlight:: llvm

.. note::

   By default::

      %v = load i8, «i8*|ptr» %p

   But no IR::

      void f(i8* p);
",
    );
}
