// Shortcuts for reading and writing properties. Each gives up, having changed nothing, where code might have to run.

// Whether an exotic object leaves this key to its shape and its prototype, as an ordinary one does.
static no_inline bool eo_is_ordinary_key(JSRuntime *rt, JSObject *object, JSAtom key)
{
    if (__JS_AtomIsTaggedInt(key))
        return false;
    if (!is_typed_array(object->class_id))
        return object->class_id == JS_CLASS_ARRAY || object->class_id == JS_CLASS_STRING;
    // A typed array takes whatever reads as a number.
    JSString *name = rt->atom_array[key];
    return name->len > 0 && string_get(name, 0) >= 'a';
}

// Where the value is that reading `key` gives, or null. The key is no private symbol.
static EO_INLINE JSValue *eo_find_value(JSRuntime *rt, JSObject *object, JSAtom key)
{
    static JSValue missing = {.tag = JS_TAG_UNDEFINED};
    do {
        JSProperty *property;
        JSShapeProperty *found = find_own_property(&property, object, key);
        if (found)
            return likely(!(found->flags & JS_PROP_TMASK)) ? &property->u.value : NULL;
        if (unlikely(object->is_exotic) && !eo_is_ordinary_key(rt, object, key))
            return NULL;
    } while ((object = object->shape->proto));
    return &missing;
}

static EO_INLINE bool eo_is_assignable(JSShapeProperty *property)
{
    return (property->flags & (JS_PROP_TMASK | JS_PROP_WRITABLE | JS_PROP_LENGTH)) == JS_PROP_WRITABLE;
}

// Adds a plain property by a remembered step. Takes the value's reference if it does.
static bool eo_add_as_before(JSContext *ctx, JSObject *object, JSAtom key, JSValue value)
{
    EoShapeStep *step = eo_known_step(ctx->rt, object, key, JS_PROP_C_W_E);
    JSProperty *property = step && object->extensible && !object->is_exotic ? eo_take_step(ctx, object, step) : NULL;
    if (property)
        eo_store(&property->u.value, value);
    return property;
}

static no_inline bool eo_assign_new(JSContext *ctx, JSObject *object, JSAtom key, JSValue value)
{
    for (JSObject *prototype = object->shape->proto; prototype; prototype = prototype->shape->proto) {
        JSProperty *property;
        JSShapeProperty *found = find_own_property(&property, prototype, key);
        if (found ? !eo_is_assignable(found) : prototype->is_exotic)
            return false;
        if (found)
            break;
    }
    return eo_add_as_before(ctx, object, key, value);
}

// Takes the value's reference if it succeeds.
static EO_INLINE bool eo_assign(JSContext *ctx, JSObject *object, JSAtom key, JSValue value)
{
    JSProperty *property;
    JSShapeProperty *found = find_own_property(&property, object, key);
    if (!found)
        return eo_assign_new(ctx, object, key, value);
    if (unlikely(!eo_is_assignable(found)))
        return false;
    set_value(ctx, &property->u.value, value);
    return true;
}

// The atom of a key that has one already and is no index, or null.
static EO_INLINE JSAtom eo_existing_atom(JSRuntime *rt, JSValueConst key)
{
    JSString *text = JS_VALUE_GET_PTR(key);
    if (JS_IsSymbol(key) && text->atom_type == JS_ATOM_TYPE_SYMBOL)
        return text->hash_next;
    bool is_name = JS_VALUE_GET_TAG(key) == JS_TAG_STRING && text->atom_type == JS_ATOM_TYPE_STRING &&
                   text->len > 0 && !is_digit(string_get(text, 0));
    return JS_IsSymbol(key) || is_name ? js_get_atom_index(rt, text) : JS_ATOM_NULL;
}

// Gives up with `JS_UNINITIALIZED`. Node keeps its counters and flags in typed arrays of these four kinds.
static EO_INLINE JSValue eo_get_element(JSContext *ctx, JSObject *object, JSValueConst key)
{
    if (JS_VALUE_GET_TAG(key) != JS_TAG_INT) {
        JSAtom atom = eo_existing_atom(ctx->rt, key);
        JSValue *found = atom && !eo_is_private(ctx->rt, atom) ? eo_find_value(ctx->rt, object, atom) : NULL;
        return found ? js_dup(*found) : JS_UNINITIALIZED;
    }
    uint32_t index = JS_VALUE_GET_INT(key);
    if (!object->fast_array) {
        JSValue *found = index <= JS_ATOM_MAX_INT ? eo_find_value(ctx->rt, object, __JS_AtomFromUInt32(index)) : NULL;
        return found ? js_dup(*found) : JS_UNINITIALIZED;
    }
    if (index >= object->u.array.count)
        return JS_UNINITIALIZED;
    return object->class_id == JS_CLASS_ARRAY           ? js_dup(object->u.array.u.values[index])
           : object->class_id == JS_CLASS_UINT32_ARRAY  ? js_uint32(object->u.array.u.uint32_ptr[index])
           : object->class_id == JS_CLASS_FLOAT64_ARRAY ? js_float64(object->u.array.u.double_ptr[index])
           : object->class_id == JS_CLASS_UINT8_ARRAY   ? js_int32(object->u.array.u.uint8_ptr[index])
           : object->class_id == JS_CLASS_INT32_ARRAY   ? js_int32(object->u.array.u.int32_ptr[index])
                                                        : JS_UNINITIALIZED;
}

// Takes the value's reference if it succeeds.
static EO_INLINE bool eo_set_element(JSContext *ctx, JSObject *object, JSValueConst key, JSValue value)
{
    if (JS_VALUE_GET_TAG(key) != JS_TAG_INT) {
        JSAtom atom = eo_existing_atom(ctx->rt, key);
        return atom && eo_assign(ctx, object, atom, value);
    }
    uint32_t index = JS_VALUE_GET_INT(key);
    if (!is_typed_array(object->class_id) || index >= object->u.array.count || typed_array_is_immutable(object))
        return false;
    if (object->class_id == JS_CLASS_FLOAT64_ARRAY)
        return js_arith_to_float64(value, &object->u.array.u.double_ptr[index]);
    if (JS_VALUE_GET_TAG(value) != JS_TAG_INT)
        return false;
    if (object->class_id == JS_CLASS_UINT32_ARRAY || object->class_id == JS_CLASS_INT32_ARRAY)
        object->u.array.u.uint32_ptr[index] = JS_VALUE_GET_INT(value);
    else if (object->class_id == JS_CLASS_UINT8_ARRAY)
        object->u.array.u.uint8_ptr[index] = JS_VALUE_GET_INT(value);
    else
        return false;
    return true;
}
