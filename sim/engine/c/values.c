// Reading and making values in ways that QuickJS's API lacks.

static inline bool eo_is_private(JSRuntime *rt, JSAtom atom)
{
    if (__JS_AtomIsTaggedInt(atom))
        return false;
    JSAtomStruct *symbol = rt->atom_array[atom];
    return symbol->atom_type == JS_ATOM_TYPE_SYMBOL && symbol->hash == JS_ATOM_HASH_PRIVATE;
}

// Takes the value's reference.
static int eo_set_private(JSContext *ctx, JSObject *object, JSAtom key, JSValue value)
{
    JSProperty *property;
    JSShapeProperty *found = find_own_property(&property, object, key);
    if (found && (found->flags & JS_PROP_TMASK) == JS_PROP_GETSET)
        return call_setter(ctx, property->u.getset.setter, JS_MKPTR(JS_TAG_OBJECT, object), value, 0);
    if (found) {
        set_value(ctx, &property->u.value, value);
        return true;
    }
    property = add_property(ctx, object, key, JS_PROP_WRITABLE | JS_PROP_CONFIGURABLE);
    if (!property) {
        JS_FreeValue(ctx, value);
        return -1;
    }
    property->u.value = value;
    return true;
}

// An own data property, borrowed, or JS_UNINITIALIZED.
static JSValueConst eo_own_value(JSObject *object, JSAtom key)
{
    JSProperty *property;
    JSShapeProperty *found = find_own_property(&property, object, key);
    return found && !(found->flags & JS_PROP_TMASK) ? property->u.value : JS_UNINITIALIZED;
}

// As `eo_own_value`, along the prototype chain.
static JSValueConst eo_inherited_value(JSObject *object, JSAtom key)
{
    while (object && !find_own_property1(object, key))
        object = object->shape->proto;
    return object ? eo_own_value(object, key) : JS_UNINITIALIZED;
}

// Runs a getter from Rust's `lazy_getter`, which puts a value in its own place.
static int eo_settle_lazy(JSContext *ctx, JSValueConst object, JSAtom key)
{
    JSProperty *property;
    JSShapeProperty *found = find_own_property(&property, JS_VALUE_GET_OBJ(object), key);
    JSObject *getter = found && (found->flags & JS_PROP_TMASK) == JS_PROP_GETSET ? property->u.getset.getter : NULL;
    if (!getter || getter->class_id != JS_CLASS_C_CLOSURE || !getter->u.c_closure_record->magic)
        return 0;
    JSValue value = JS_GetProperty(ctx, object, key);
    JS_FreeValue(ctx, value);
    return JS_IsException(value) ? -1 : 0;
}

static bool eo_is_nonempty_string(JSValueConst value)
{
    return JS_VALUE_GET_TAG(value) == JS_TAG_STRING && JS_VALUE_GET_STRING(value)->len > 0;
}

// A function's name, or an empty string.
static JSValue eo_function_name(JSContext *ctx, JSValueConst function)
{
    if (!JS_IsObject(function))
        return js_empty_string(ctx->rt);
    JSValueConst name = eo_own_value(JS_VALUE_GET_OBJ(function), JS_ATOM_name);
    if (eo_is_nonempty_string(name) && JS_VALUE_GET_PTR(name) != ctx->rt->atom_array[JS_ATOM__eval_])
        return js_dup(name);
    JSFunctionBytecode *code = JS_GetFunctionBytecode(function);
    if (code && code->func_name != JS_ATOM_NULL && code->func_name != JS_ATOM__eval_)
        return JS_AtomToString(ctx, code->func_name);
    return js_empty_string(ctx->rt);
}

// The name of an object's class, or an empty string.
static JSValue eo_constructor_name(JSContext *ctx, JSObject *object)
{
    if (object->class_id == JS_CLASS_PROXY)
        return JS_NewString(ctx, "Proxy");
    JSValueConst tag = eo_inherited_value(object, JS_ATOM_Symbol_toStringTag);
    JSValue name = eo_function_name(ctx, eo_inherited_value(object->shape->proto, JS_ATOM_constructor));
    if (eo_is_nonempty_string(name) && JS_VALUE_GET_PTR(name) != ctx->rt->atom_array[JS_ATOM_Object])
        return name;
    JS_FreeValue(ctx, name);
    return eo_is_nonempty_string(tag) ? js_dup(tag) : JS_AtomToString(ctx, JS_ATOM_Object);
}

// The text of a function that has no source. `util.inspect` tells a class by its first word.
static JSValue eo_native_source(JSContext *ctx, JSValueConst function)
{
    JSObject *object = JS_VALUE_GET_OBJ(function);
    JSFunctionBytecode *code = JS_GetFunctionBytecode(function);
    if (object->class_id == JS_CLASS_BOUND_FUNCTION || object->class_id == JS_CLASS_PROXY)
        return JS_NewString(ctx, "function () { [native code] }");
    if (code && object->is_constructor && !code->has_prototype)
        return JS_ConcatString3(ctx, "class ", eo_function_name(ctx, function), " { [native code] }");
    return JS_ConcatString3(ctx, "function ", eo_function_name(ctx, function), "() { [native code] }");
}

// Mirrors Rust's `Class`.
uint8_t eo_class_of(JSValueConst value)
{
    static const uint8_t classes[JS_CLASS_INIT_COUNT] = {
        [JS_CLASS_ARRAY] = 2, [JS_CLASS_ERROR] = 3, [JS_CLASS_NUMBER] = 4, [JS_CLASS_STRING] = 5,
        [JS_CLASS_BOOLEAN] = 6, [JS_CLASS_SYMBOL] = 7, [JS_CLASS_BIG_INT] = 8,
        [JS_CLASS_ARGUMENTS] = 9, [JS_CLASS_MAPPED_ARGUMENTS] = 9, [JS_CLASS_DATE] = 10, [JS_CLASS_MODULE_NS] = 11,
        [JS_CLASS_C_FUNCTION ... JS_CLASS_C_CLOSURE] = 12,
        [JS_CLASS_PROMISE_RESOLVE_FUNCTION ... JS_CLASS_PROMISE_REJECT_FUNCTION] = 12,
        [JS_CLASS_GENERATOR_FUNCTION] = 13, [JS_CLASS_ASYNC_FUNCTION] = 14, [JS_CLASS_ASYNC_GENERATOR_FUNCTION] = 15,
        [JS_CLASS_REGEXP] = 16, [JS_CLASS_ARRAY_BUFFER] = 17, [JS_CLASS_SHARED_ARRAY_BUFFER] = 18,
        [JS_CLASS_UINT8C_ARRAY ... JS_CLASS_FLOAT64_ARRAY] = 19, [JS_CLASS_DATAVIEW] = 20,
        [JS_CLASS_MAP] = 21, [JS_CLASS_SET] = 22, [JS_CLASS_WEAKMAP] = 23, [JS_CLASS_WEAKSET] = 24,
        [JS_CLASS_MAP_ITERATOR] = 25, [JS_CLASS_SET_ITERATOR] = 26,
        [JS_CLASS_GENERATOR] = 27, [JS_CLASS_ASYNC_GENERATOR] = 28,
        [JS_CLASS_PROXY] = 29, [JS_CLASS_PROMISE] = 30, [JS_CLASS_WEAK_REF] = 31,
        [JS_CLASS_ITERATOR_HELPER] = 31, [JS_CLASS_ITERATOR_WRAP] = 31,
        [JS_CLASS_ARRAY_ITERATOR ... JS_CLASS_REGEXP_STRING_ITERATOR] = 31,
        [JS_CLASS_DISPOSABLE_STACK] = 31, [JS_CLASS_FINALIZATION_REGISTRY] = 31, [JS_CLASS_RAWJSON] = 31,
    };
    if (!JS_IsObject(value))
        return 0;
    JSClassID id = JS_GetClassID(value);
    return id < JS_CLASS_INIT_COUNT && classes[id] ? classes[id] : 1;
}

JSValue eo_entries(JSContext *ctx, JSValueConst collection, bool *paired)
{
    JSClassID id = JS_GetClassID(collection);
    JSIteratorKindEnum kind = JS_ITERATOR_KIND_KEY;
    JSMapRecord *last = NULL;
    if (id == JS_CLASS_MAP_ITERATOR || id == JS_CLASS_SET_ITERATOR) {
        JSMapIteratorData *iterator = JS_GetOpaque(collection, id);
        collection = iterator->obj;
        kind = iterator->kind;
        last = iterator->cur_record;
    } else if (id == JS_CLASS_MAP || id == JS_CLASS_WEAKMAP) {
        kind = JS_ITERATOR_KIND_KEY_AND_VALUE;
    } else if (id != JS_CLASS_SET && id != JS_CLASS_WEAKSET) {
        return JS_UNDEFINED;
    }
    *paired = kind == JS_ITERATOR_KIND_KEY_AND_VALUE;
    JSValue entries = JS_NewArray(ctx);
    if (JS_IsException(entries) || !JS_IsObject(collection))
        return entries;
    JSMapState *map = JS_VALUE_GET_OBJ(collection)->u.map_state;
    uint32_t count = 0;
    for (struct list_head *link = last ? last->link.next : map->records.next; link != &map->records;) {
        JSMapRecord *record = list_entry(link, JSMapRecord, link);
        link = link->next;
        if (record->empty)
            continue;
        JSValueConst value = id == JS_CLASS_SET_ITERATOR ? record->key : record->value;
        if (kind != JS_ITERATOR_KIND_VALUE)
            JS_DefinePropertyValueUint32(ctx, entries, count++, js_dup(record->key), JS_PROP_C_W_E);
        if (kind != JS_ITERATOR_KIND_KEY)
            JS_DefinePropertyValueUint32(ctx, entries, count++, js_dup(value), JS_PROP_C_W_E);
    }
    return entries;
}

JSValue eo_new_error(JSContext *ctx, int kind, JSValueConst message)
{
    static const JSErrorEnum kinds[] = {
        JS_PLAIN_ERROR, JS_TYPE_ERROR, JS_RANGE_ERROR, JS_SYNTAX_ERROR, JS_REFERENCE_ERROR, JS_URI_ERROR, JS_EVAL_ERROR,
    };
    JSValue error = JS_MakeError2(ctx, kinds[kind], true, "");
    if (!JS_IsException(error))
        JS_SetProperty(ctx, error, JS_ATOM_message, js_dup(message));
    return error;
}

// QuickJS's own constructors go through an atom, and crash on a description like "1".
JSValue eo_new_symbol(JSContext *ctx, JSValueConst flat_description, int kind)
{
    static const int types[] = {JS_ATOM_TYPE_SYMBOL, JS_ATOM_TYPE_GLOBAL_SYMBOL, JS_ATOM_TYPE_PRIVATE};
    return JS_NewSymbolInternal(ctx, JS_VALUE_GET_STRING(js_dup(flat_description)), types[kind]);
}

JSValue eo_new_latin1(JSContext *ctx, const char *bytes, size_t len)
{
    if (len > JS_STRING_LEN_MAX)
        return JS_ThrowRangeError(ctx, "Invalid string length");
    return len ? js_new_string8_len(ctx, bytes, len) : js_empty_string(ctx->rt);
}

const void *eo_chars(JSValueConst flat_string, size_t *len, bool *wide)
{
    JSString *string = JS_VALUE_GET_STRING(flat_string);
    *len = string->len;
    *wide = string->is_wide_char;
    return strv(string);
}

static JSTypedArray *eo_view(JSValueConst value)
{
    JSClassID id = JS_GetClassID(value);
    return is_typed_array(id) || id == JS_CLASS_DATAVIEW ? JS_VALUE_GET_OBJ(value)->u.typed_array : NULL;
}

// NULL only for what is neither a buffer nor a view.
uint8_t *eo_bytes(JSValueConst value, size_t *len)
{
    static uint8_t nothing;
    JSClassID id = JS_GetClassID(value);
    JSTypedArray *view = eo_view(value);
    if (!view && id != JS_CLASS_ARRAY_BUFFER && id != JS_CLASS_SHARED_ARRAY_BUFFER)
        return NULL;
    JSObject *object = JS_VALUE_GET_OBJ(value);
    JSArrayBuffer *buffer = (view ? view->buffer : object)->u.array_buffer;
    if (!view)
        *len = buffer->byte_length;
    else if (id != JS_CLASS_DATAVIEW)
        *len = (size_t)object->u.array.count << typed_array_size_log2(id);
    else if (dataview_is_oob(object))
        *len = 0;
    else
        *len = view->track_rab ? buffer->byte_length - view->offset : view->length;
    return *len ? buffer->data + (view ? view->offset : 0) : &nothing;
}

JSValue eo_view_buffer(JSValueConst value, size_t *offset)
{
    JSTypedArray *view = eo_view(value);
    if (!view)
        return JS_UNDEFINED;
    *offset = view->offset;
    return js_dup(JS_MKPTR(JS_TAG_OBJECT, view->buffer));
}

// Mirrors Rust's `Extent`.
uint8_t eo_view_extent(JSValueConst value)
{
    JSTypedArray *view = eo_view(value);
    if (!view)
        return 0;
    bool is_outside = view->obj->class_id == JS_CLASS_DATAVIEW ? dataview_is_oob(view->obj) : typed_array_is_oob(view->obj);
    return is_outside ? 2 : view->track_rab && array_buffer_is_resizable(view->buffer->u.array_buffer);
}

JSValue eo_new_array_buffer(JSContext *ctx, size_t len)
{
    return js_array_buffer_constructor1(ctx, JS_UNDEFINED, len, NULL);
}

// As `JS_GetOwnPropertyNames`, but without the elements of a dense or typed array, of which there may be millions.
int eo_keys_beside_elements(JSContext *ctx, JSPropertyEnum **keys, uint32_t *len, JSValueConst value, int flags)
{
    JSObject *array = JS_IsObject(value) && JS_VALUE_GET_OBJ(value)->fast_array ? JS_VALUE_GET_OBJ(value) : NULL;
    if (!array)
        return JS_GetOwnPropertyNames(ctx, keys, len, value, flags);
    // Elements are listed only for an exotic object, and listing runs no code that could see the change.
    array->is_exotic = false;
    int status = JS_GetOwnPropertyNames(ctx, keys, len, value, flags);
    array->is_exotic = true;
    return status;
}
