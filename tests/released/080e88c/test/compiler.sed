s/zext/zext nneg/
