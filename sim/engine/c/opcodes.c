// Shortcuts inside the interpreter's loop, for the opcodes and pairs of them that Node's library runs most. Each takes
// the common case, counts the same steps as QuickJS would, and leaves the rest to QuickJS's handler at `case_OP_*`.

// Pushes a test's result, or takes the branch that follows it.
#define EO_PUSH_TRUTH(truth)                                                                              \
    do {                                                                                                  \
        if (*pc == OP_if_false8) {                                                                        \
            pc += (truth) ? 2 : 1 + (int8_t)pc[1];                                                        \
            if (EO_POLL_AFTER_JUMP())                                                                     \
                goto exception;                                                                           \
            BREAK;                                                                                        \
        }                                                                                                 \
        eo_store(sp++, js_bool(truth));                                                                   \
        BREAK;                                                                                            \
    } while (0)

eo_set_loc_uninitialized:
    do {
        set_value(ctx, &var_buf[get_u16(pc)], JS_UNINITIALIZED);
        pc += 3;
    } while (pc[-1] == OP_set_loc_uninitialized);
    pc--;
    BREAK;

eo_get_var:
    if (get_u32(pc) != JS_ATOM_undefined)
        goto case_OP_get_var;
    pc += 4;
    eo_store(sp++, JS_UNDEFINED);
    BREAK;

eo_push_this:
    if (!JS_IsObject(this_obj) || *pc < OP_put_loc0 || *pc > OP_put_loc3)
        goto case_OP_push_this;
    set_value(ctx, &var_buf[*pc++ - OP_put_loc0], js_dup(this_obj));
    BREAK;

eo_dup:
    // An assignment to a `let` as a statement.
    if (*pc == OP_put_loc_check && pc[3] == OP_drop && likely(!JS_IsUninitialized(var_buf[get_u16(pc + 1)]))) {
        set_value(ctx, &var_buf[get_u16(pc + 1)], *--sp);
        pc += 4;
        BREAK;
    }
    eo_store(sp, js_dup(sp[-1]));
    sp++;
    BREAK;

eo_insert2:
    eo_insert(sp++, 2);
    BREAK;

eo_insert3:
    eo_insert(sp++, 3);
    BREAK;

eo_get_field:
    if (unlikely(!JS_IsObject(sp[-1]) || !(pval = eo_find_value(rt, JS_VALUE_GET_OBJ(sp[-1]), get_u32(pc)))))
        goto case_OP_get_field;
    pc += 4;
    set_value(ctx, sp - 1, js_dup(*pval));
    BREAK;

eo_get_field2: {
    bool is_string_method = JS_VALUE_GET_TAG(sp[-1]) == JS_TAG_STRING && get_u32(pc) != JS_ATOM_length;
    JSValue holder = is_string_method ? ctx->class_proto[JS_CLASS_STRING] : sp[-1];
    if (unlikely(!JS_IsObject(holder) || !(pval = eo_find_value(rt, JS_VALUE_GET_OBJ(holder), get_u32(pc)))))
        goto case_OP_get_field2;
    pc += 4;
    eo_store(sp++, js_dup(*pval));
    BREAK;
}

eo_put_field:
    if (unlikely(!JS_IsObject(sp[-2]) || !eo_assign(ctx, JS_VALUE_GET_OBJ(sp[-2]), get_u32(pc), sp[-1])))
        goto case_OP_put_field;
    pc += 4;
    sp -= 2;
    JS_FreeValue(ctx, sp[0]);
    BREAK;

eo_define_field:
    if (unlikely(!JS_IsObject(sp[-2]) || !eo_add_as_before(ctx, JS_VALUE_GET_OBJ(sp[-2]), get_u32(pc), sp[-1])))
        goto case_OP_define_field;
    pc += 4;
    sp--;
    BREAK;

eo_get_array_el: {
    JSValue element = JS_IsObject(sp[-2]) ? eo_get_element(ctx, JS_VALUE_GET_OBJ(sp[-2]), sp[-1]) : JS_UNINITIALIZED;
    if (unlikely(JS_IsUninitialized(element)))
        goto case_OP_get_array_el;
    JS_FreeValue(ctx, *--sp);
    set_value(ctx, sp - 1, element);
    BREAK;
}

eo_put_array_el:
    if (!JS_IsObject(sp[-3]) || !eo_set_element(ctx, JS_VALUE_GET_OBJ(sp[-3]), sp[-2], sp[-1]))
        goto case_OP_put_array_el;
    sp -= 3;
    JS_FreeValue(ctx, sp[0]);
    JS_FreeValue(ctx, sp[1]);
    BREAK;

#define EO_COMPARE(name, operator)                                                                        \
    eo_##name: {                                                                                          \
        double left, right;                                                                               \
        bool truth;                                                                                       \
        if (likely(JS_VALUE_IS_BOTH_INT(sp[-2], sp[-1])))                                                 \
            truth = JS_VALUE_GET_INT(sp[-2]) operator JS_VALUE_GET_INT(sp[-1]);                           \
        else if (js_arith_to_float64(sp[-2], &left) && js_arith_to_float64(sp[-1], &right))               \
            truth = left operator right;                                                                  \
        else                                                                                              \
            goto case_OP_##name;                                                                          \
        sp -= 2;                                                                                          \
        EO_PUSH_TRUTH(truth);                                                                             \
    }

EO_COMPARE(lt, <)
EO_COMPARE(lte, <=)
EO_COMPARE(gt, >)
EO_COMPARE(gte, >=)

#define EO_EQUALS(name, test, wanted)                                                                     \
    eo_##name: {                                                                                          \
        int equal = test(sp[-2], sp[-1]);                                                                 \
        if (unlikely(equal < 0))                                                                          \
            goto case_OP_##name;                                                                          \
        sp -= 2;                                                                                          \
        JS_FreeValue(ctx, sp[0]);                                                                         \
        JS_FreeValue(ctx, sp[1]);                                                                         \
        EO_PUSH_TRUTH(equal == wanted);                                                                   \
    }

EO_EQUALS(eq, eo_loosely_equal, true)
EO_EQUALS(neq, eo_loosely_equal, false)
EO_EQUALS(strict_eq, eo_strictly_equal, true)
EO_EQUALS(strict_neq, eo_strictly_equal, false)

eo_typeof: {
    if (pc[0] != OP_push_atom_value || (pc[5] != OP_strict_eq && pc[5] != OP_strict_neq))
        goto case_OP_typeof;
    bool truth = (get_u32(pc + 1) == js_operator_typeof(ctx, sp[-1])) == (pc[5] == OP_strict_eq);
    JS_FreeValue(ctx, *--sp);
    pc += 6;
    EO_PUSH_TRUTH(truth);
}
