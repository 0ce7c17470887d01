//! An editable module. Untouched lines and their comments print verbatim.
