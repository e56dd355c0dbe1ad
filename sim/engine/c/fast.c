// Shortcuts for the interpreter. Each gives what the general code would, but counts no step for a call that it skips.

static JSValue js_typed_array_get_length(JSContext *ctx, JSValueConst this_val);

static JSCFunction js_function_call;

static EO_INLINE bool eo_is_native(JSValueConst function, JSCFunction *native)
{
    JSObject *object = JS_VALUE_GET_OBJ(function);
    return object->class_id == JS_CLASS_C_FUNCTION && object->u.cfunc.c_function.generic == native;
}

// Calls anything that is not bytecode without setting up the interpreter's large frame. It still counts a step.
static EO_INLINE JSValue eo_call(JSContext *ctx, JSValueConst function, JSValueConst this_val, int argc,
                                 JSValueConst *argv, int flags)
{
    JSClassID id = JS_IsObject(function) ? JS_VALUE_GET_OBJ(function)->class_id : JS_CLASS_BYTECODE_FUNCTION;
    if (id == JS_CLASS_BYTECODE_FUNCTION || !ctx->rt->class_array[id].call)
        return JS_CallInternal(ctx, function, this_val, JS_UNDEFINED, argc, argv, flags);
    if (js_poll_interrupts(ctx))
        return JS_EXCEPTION;
    return ctx->rt->class_array[id].call(ctx, function, this_val, argc, argv, flags);
}

static EO_INLINE JSValue eo_atom_value(JSContext *ctx, JSAtom atom)
{
    if (__JS_AtomIsTaggedInt(atom) || ctx->rt->atom_array[atom]->atom_type != JS_ATOM_TYPE_STRING)
        return JS_AtomToValue(ctx, atom);
    return js_dup(JS_MKPTR(JS_TAG_STRING, ctx->rt->atom_array[atom]));
}

static EO_INLINE int eo_to_bool(JSContext *ctx, JSValue value)
{
    if (!JS_IsObject(value))
        return JS_ToBoolFree(ctx, value);
    JS_FreeValue(ctx, value);
    return true;
}

// Negative if it takes more than a look.
static EO_INLINE int eo_strictly_equal(JSValueConst left, JSValueConst right)
{
    int tag = JS_VALUE_GET_TAG(right);
    bool same_tag = JS_VALUE_GET_TAG(left) == tag;
    double a, b;
    if (same_tag && tag == JS_TAG_INT)
        return JS_VALUE_GET_INT(left) == JS_VALUE_GET_INT(right);
    if (tag == JS_TAG_UNDEFINED || tag == JS_TAG_NULL)
        return same_tag;
    if (tag == JS_TAG_BOOL)
        return same_tag && JS_VALUE_GET_INT(left) == JS_VALUE_GET_INT(right);
    if (tag == JS_TAG_OBJECT || tag == JS_TAG_SYMBOL)
        return same_tag && JS_VALUE_GET_PTR(left) == JS_VALUE_GET_PTR(right);
    if (tag == JS_TAG_STRING && same_tag) {
        JSString *first = JS_VALUE_GET_STRING(left), *second = JS_VALUE_GET_STRING(right);
        if (first->len != second->len || (first->atom_type == JS_ATOM_TYPE_STRING && second->atom_type == JS_ATOM_TYPE_STRING))
            return first == second;
        return js_string_eq(first, second);
    }
    if (JS_IsUndefined(left) || JS_IsNull(left) || JS_IsObject(left))
        return false;
    return js_arith_to_float64(left, &a) && js_arith_to_float64(right, &b) ? a == b : -1;
}

// Negative if it takes more than a look.
static EO_INLINE int eo_loosely_equal(JSValueConst left, JSValueConst right)
{
    if (JS_IsNull(right) || JS_IsUndefined(right))
        return JS_IsNull(left) || JS_IsUndefined(left);
    return JS_VALUE_IS_BOTH_INT(left, right) ? JS_VALUE_GET_INT(left) == JS_VALUE_GET_INT(right) : -1;
}

// `apply` with a short array, which Node wraps around each check of an argument. Gives up with `JS_UNINITIALIZED`.
static JSValue eo_apply(JSContext *ctx, JSValueConst function, JSValueConst this_val, JSValueConst list)
{
    JSValue arguments[8];
    JSObject *array = JS_IsObject(list) ? JS_VALUE_GET_OBJ(list) : NULL;
    if (!array || array->class_id != JS_CLASS_ARRAY || !array->fast_array || array->u.array.count > countof(arguments) ||
        eo_strictly_equal(array->prop[0].u.value, js_int32(array->u.array.count)) != true)
        return JS_UNINITIALIZED;
    int count = array->u.array.count;
    for (int i = 0; i < count; i++)
        eo_store(&arguments[i], js_dup(array->u.array.u.values[i]));
    JSValue result = eo_call(ctx, function, this_val, count, vc(arguments), 0);
    for (int i = 0; i < count; i++)
        JS_FreeValue(ctx, arguments[i]);
    return result;
}

// Copies the top of the stack to below the top `depth` values.
static EO_INLINE void eo_insert(JSValue *end, int depth)
{
    for (int i = 0; i < depth; i++)
        eo_store(end - i, end[-i - 1]);
    eo_store(end - depth, js_dup(*end));
}

// `holder` is the receiver or one of its prototypes.
static JSValue eo_get_length(JSContext *ctx, JSValueConst holder, JSValueConst receiver)
{
    if (JS_VALUE_GET_TAG(receiver) == JS_TAG_STRING)
        return js_int32(JS_VALUE_GET_STRING(receiver)->len);
    JSObject *array = JS_IsObject(receiver) ? JS_VALUE_GET_OBJ(receiver) : NULL;
    for (JSObject *object = array; object && is_typed_array(array->class_id); object = object->shape->proto) {
        JSProperty *property;
        JSShapeProperty *found = find_own_property(&property, object, JS_ATOM_length);
        JSObject *getter = found && (found->flags & JS_PROP_TMASK) == JS_PROP_GETSET ? property->u.getset.getter : NULL;
        if (getter && getter->class_id == JS_CLASS_C_FUNCTION && getter->u.cfunc.c_function.getter == js_typed_array_get_length)
            return js_int32(array->u.array.count);
        if (found || (object != array && object->is_exotic))
            break;
    }
    return JS_GetPropertyInternal(ctx, holder, JS_ATOM_length, receiver, false);
}

// A plain function, made with all of its properties at once. Takes the code's reference.
static JSValue eo_new_closure(JSContext *ctx, JSValue code_value, JSVarRef **captured, JSStackFrame *frame)
{
    JSFunctionBytecode *code = JS_VALUE_GET_PTR(code_value);
    JSProperty properties[] = {
        {.u.value = js_int32(code->defined_arg_count)},
        {.u.value = JS_AtomToString(ctx, code->func_name == JS_ATOM_NULL ? JS_ATOM_empty_string : code->func_name)},
        {.u.init = {(uintptr_t)(code->has_prototype ? JS_DupContext(ctx) : NULL) | JS_AUTOINIT_ID_PROTOTYPE}},
    };
    JSShape *shape = js_dup_shape(ctx->eo.closure_shapes[code->has_prototype]);
    JSValue function = JS_NewObjectFromShape(ctx, shape, JS_CLASS_BYTECODE_FUNCTION, properties);
    if (JS_IsException(function)) {
        JS_FreeValue(ctx, code_value);
        return function;
    }
    JS_VALUE_GET_OBJ(function)->is_constructor = code->has_prototype;
    return js_closure2(ctx, function, code, captured, frame);
}

static void eo_add_closure_shapes(JSContext *ctx)
{
    for (int has_prototype = 0; has_prototype < 2; has_prototype++) {
        JSShape *shape = js_new_shape2(ctx, JS_VALUE_GET_OBJ(ctx->function_proto), JS_PROP_INITIAL_HASH_SIZE, 2 + has_prototype);
        if (!shape || add_shape_property(ctx, &shape, NULL, JS_ATOM_length, JS_PROP_CONFIGURABLE) ||
            add_shape_property(ctx, &shape, NULL, JS_ATOM_name, JS_PROP_CONFIGURABLE) ||
            (has_prototype && add_shape_property(ctx, &shape, NULL, JS_ATOM_prototype, JS_PROP_WRITABLE | JS_PROP_AUTOINIT)))
            return;
        ctx->eo.closure_shapes[has_prototype] = shape;
    }
}
