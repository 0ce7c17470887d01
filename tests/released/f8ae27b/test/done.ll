declare void @done(ptr)
