declare void @stays(i8*)
