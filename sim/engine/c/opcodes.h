// The opcodes that enter through a shortcut in `opcodes.c`. This is a part of the interpreter's dispatch table.

#define EO_SHORTCUT(name) [OP_##name] = &&eo_##name,
EO_SHORTCUT(set_loc_uninitialized) EO_SHORTCUT(get_var) EO_SHORTCUT(push_this)
EO_SHORTCUT(dup) EO_SHORTCUT(insert2) EO_SHORTCUT(insert3)
EO_SHORTCUT(get_field) EO_SHORTCUT(get_field2) EO_SHORTCUT(put_field) EO_SHORTCUT(define_field)
EO_SHORTCUT(get_array_el) EO_SHORTCUT(put_array_el)
EO_SHORTCUT(lt) EO_SHORTCUT(lte) EO_SHORTCUT(gt) EO_SHORTCUT(gte)
EO_SHORTCUT(eq) EO_SHORTCUT(neq) EO_SHORTCUT(strict_eq) EO_SHORTCUT(strict_neq) EO_SHORTCUT(typeof)
