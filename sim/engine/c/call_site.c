// V8's CallSite objects, and the text of a stack. There are no origins of `eval`.

enum {
    EO_SITE_COLUMN, EO_SITE_ENCLOSING_COLUMN, EO_SITE_ENCLOSING_LINE, EO_SITE_FILE, EO_SITE_FUNCTION,
    EO_SITE_FUNCTION_NAME, EO_SITE_LINE, EO_SITE_METHOD_NAME, EO_SITE_POSITION, EO_SITE_THIS, EO_SITE_TYPE_NAME,
    EO_SITE_IS_CONSTRUCTOR, EO_SITE_IS_EVAL, EO_SITE_IS_TOPLEVEL, EO_SITE_TEXT,
    EO_SITE_IS_ASYNC, EO_SITE_IS_PROMISE_ALL, EO_SITE_PROMISE_INDEX, EO_SITE_UNDEFINED, EO_SITE_FALSE, EO_SITE_EMPTY,
};

static bool eo_is_toplevel(JSContext *ctx, const EoSite *site)
{
    JSValueConst receiver = site->receiver;
    return JS_IsUndefined(receiver) || JS_IsNull(receiver) || js_same_value(ctx, receiver, ctx->global_obj);
}

static bool eo_is_method_call(JSContext *ctx, const EoSite *site)
{
    return !site->is_constructor && !eo_is_toplevel(ctx, site);
}

static bool eo_is_eval(JSContext *ctx, JSFunctionBytecode *code)
{
    return code && !__JS_AtomIsTaggedInt(code->filename) && eo_atom_starts_with(ctx->rt, code->filename, "<input>");
}

static JSValue eo_string_or_null(JSContext *ctx, JSValue string)
{
    if (eo_is_nonempty_string(string))
        return string;
    JS_FreeValue(ctx, string);
    return JS_NULL;
}

static JSValue eo_type_name(JSContext *ctx, const EoSite *site)
{
    if (!eo_is_method_call(ctx, site))
        return JS_NULL;
    if (JS_IsConstructor(ctx, site->receiver)) {
        JSValue name = eo_string_or_null(ctx, eo_function_name(ctx, site->receiver));
        if (!JS_IsNull(name))
            return name;
    }
    JSValue object = JS_ToObject(ctx, site->receiver);
    if (JS_IsException(object))
        return object;
    JSValue name = eo_constructor_name(ctx, JS_VALUE_GET_OBJ(object));
    JS_FreeValue(ctx, object);
    return name;
}

// The key under which the receiver has the function, preferring the function's own name.
static JSValue eo_method_name(JSContext *ctx, const EoSite *site)
{
    if (!eo_is_method_call(ctx, site) || !JS_IsObject(site->receiver))
        return JS_NULL;
    JSFunctionBytecode *code = JS_GetFunctionBytecode(site->function);
    JSAtom found = JS_ATOM_NULL;
    for (JSObject *object = JS_VALUE_GET_OBJ(site->receiver); object; object = object->shape->proto) {
        JSShapeProperty *keys = get_shape_prop(object->shape);
        for (int i = 0; i < object->shape->prop_count; i++) {
            JSValueConst value = object->prop[i].u.value;
            if (keys[i].atom == JS_ATOM_NULL || (keys[i].flags & JS_PROP_TMASK) || !JS_IsObject(value) ||
                JS_VALUE_GET_PTR(value) != JS_VALUE_GET_PTR(site->function) ||
                JS_AtomGetKind(ctx, keys[i].atom) != JS_ATOM_KIND_STRING)
                continue;
            if (found == JS_ATOM_NULL || (code && keys[i].atom == code->func_name))
                found = keys[i].atom;
        }
    }
    return found == JS_ATOM_NULL ? JS_NULL : JS_AtomToString(ctx, found);
}

static void eo_put_number(StringBuffer *text, uint32_t number)
{
    char digits[16];
    snprintf(digits, sizeof(digits), ":%u", number);
    string_buffer_puts8(text, digits);
}

// Writes what comes before the location, and returns whether there is any.
static bool eo_put_callee(JSContext *ctx, StringBuffer *text, const EoSite *site)
{
    JSValue name = eo_string_or_null(ctx, eo_function_name(ctx, site->function));
    JSValue method = eo_method_name(ctx, site), type = eo_type_name(ctx, site);
    bool named = !JS_IsNull(name) || site->is_constructor || JS_IsString(type);
    if (site->is_constructor)
        string_buffer_puts8(text, "new ");
    if (JS_IsString(type) && !js_same_value(ctx, type, name)) {
        string_buffer_concat_value(text, type);
        string_buffer_putc8(text, '.');
    }
    if (!JS_IsNull(name) || !JS_IsNull(method))
        string_buffer_concat_value(text, JS_IsNull(name) ? method : name);
    else if (named)
        string_buffer_puts8(text, "<anonymous>");
    if (!JS_IsNull(name) && !JS_IsNull(method) && !js_same_value(ctx, name, method)) {
        string_buffer_puts8(text, " [as ");
        string_buffer_concat_value(text, method);
        string_buffer_putc8(text, ']');
    }
    JS_FreeValues(ctx, name, method, type);
    return named;
}

static void eo_put_site(JSContext *ctx, StringBuffer *text, const EoSite *site)
{
    JSFunctionBytecode *code = JS_GetFunctionBytecode(site->function);
    if (site->is_async)
        string_buffer_puts8(text, "async ");
    if (site->combinator) {
        char line[48];
        snprintf(line, sizeof(line), "Promise.%s (index %u)", site->combinator, site->pc);
        string_buffer_puts8(text, line);
        return;
    }
    bool named = eo_put_callee(ctx, text, site);
    if (named)
        string_buffer_puts8(text, " (");
    if (!code || eo_is_eval(ctx, code))
        string_buffer_puts8(text, "<anonymous>");
    if (code) {
        EoFrame frame;
        eo_describe(ctx, site->function, site->pc, &frame);
        if (!eo_is_eval(ctx, code))
            string_buffer_concat_value(text, frame.file);
        eo_put_number(text, frame.line);
        eo_put_number(text, frame.column);
        JS_FreeValues(ctx, frame.function, frame.file);
    }
    if (named)
        string_buffer_putc8(text, ')');
}

static JSValue eo_call_site_get(JSContext *ctx, JSValueConst this_val, int argc, JSValueConst *argv, int what)
{
    EoTrace *trace = JS_GetOpaque(this_val, JS_CLASS_CALL_SITE);
    if (!trace || trace->count != 1)
        return JS_ThrowTypeError(ctx, "CallSite method called on an incompatible receiver");
    const EoSite *site = trace->sites;
    JSFunctionBytecode *code = JS_GetFunctionBytecode(site->function);
    bool is_sloppy = code && !code->is_strict_mode;
    int column = 0, line = code ? find_line_num(ctx, code, site->pc, &column) : 0;
    StringBuffer text;
    switch (what) {
    case EO_SITE_LINE: return code ? js_int32(max_int(line, 1)) : JS_NULL;
    case EO_SITE_COLUMN: return code ? js_int32(column) : JS_NULL;
    case EO_SITE_ENCLOSING_LINE: return code ? js_int32(max_int(code->line_num, 1)) : JS_NULL;
    case EO_SITE_ENCLOSING_COLUMN: return code ? js_int32(code->col_num) : JS_NULL;
    case EO_SITE_POSITION: return js_int32(site->pc);
    case EO_SITE_FILE: return !code ? JS_NULL : eo_is_eval(ctx, code) ? JS_UNDEFINED : JS_AtomToString(ctx, code->filename);
    case EO_SITE_FUNCTION: return is_sloppy ? js_dup(site->function) : JS_UNDEFINED;
    case EO_SITE_THIS: return is_sloppy && !site->is_constructor ? js_dup(site->receiver) : JS_UNDEFINED;
    case EO_SITE_FUNCTION_NAME: return eo_string_or_null(ctx, eo_function_name(ctx, site->function));
    case EO_SITE_METHOD_NAME: return eo_method_name(ctx, site);
    case EO_SITE_TYPE_NAME: return eo_type_name(ctx, site);
    case EO_SITE_IS_CONSTRUCTOR: return js_bool(site->is_constructor);
    case EO_SITE_IS_EVAL: return js_bool(eo_is_eval(ctx, code));
    case EO_SITE_IS_TOPLEVEL: return js_bool(!site->is_constructor && eo_is_toplevel(ctx, site));
    case EO_SITE_IS_ASYNC: return js_bool(site->is_async);
    case EO_SITE_IS_PROMISE_ALL: return js_bool(site->combinator && !strcmp(site->combinator, "all"));
    case EO_SITE_PROMISE_INDEX: return site->combinator ? js_int32(site->pc) : JS_NULL;
    case EO_SITE_FALSE: return JS_FALSE;
    case EO_SITE_EMPTY: return js_empty_string(ctx->rt);
    case EO_SITE_TEXT:
        string_buffer_init(ctx, &text, 64);
        eo_put_site(ctx, &text, site);
        return string_buffer_end(&text);
    default: return JS_UNDEFINED;
    }
}

#define EO_SITE_METHOD(name, what) JS_CFUNC_MAGIC_DEF(name, 0, eo_call_site_get, EO_SITE_##what)

static const JSCFunctionListEntry eo_call_site_methods[] = {
    EO_SITE_METHOD("getColumnNumber", COLUMN),
    EO_SITE_METHOD("getEnclosingColumnNumber", ENCLOSING_COLUMN),
    EO_SITE_METHOD("getEnclosingLineNumber", ENCLOSING_LINE),
    EO_SITE_METHOD("getEvalOrigin", UNDEFINED),
    EO_SITE_METHOD("getFileName", FILE),
    EO_SITE_METHOD("getFunction", FUNCTION),
    EO_SITE_METHOD("getFunctionName", FUNCTION_NAME),
    EO_SITE_METHOD("getLineNumber", LINE),
    EO_SITE_METHOD("getMethodName", METHOD_NAME),
    EO_SITE_METHOD("getPosition", POSITION),
    EO_SITE_METHOD("getPromiseIndex", PROMISE_INDEX),
    EO_SITE_METHOD("getScriptNameOrSourceURL", FILE),
    EO_SITE_METHOD("getScriptHash", EMPTY),
    EO_SITE_METHOD("getThis", THIS),
    EO_SITE_METHOD("getTypeName", TYPE_NAME),
    EO_SITE_METHOD("isAsync", IS_ASYNC),
    EO_SITE_METHOD("isConstructor", IS_CONSTRUCTOR),
    EO_SITE_METHOD("isEval", IS_EVAL),
    EO_SITE_METHOD("isNative", FALSE),
    EO_SITE_METHOD("isPromiseAll", IS_PROMISE_ALL),
    EO_SITE_METHOD("isToplevel", IS_TOPLEVEL),
    EO_SITE_METHOD("toString", TEXT),
};

static JSValue eo_default_stack(JSContext *ctx, JSValueConst error, const EoTrace *trace)
{
    JSValue header = js_error_toString(ctx, error, 0, NULL);
    if (JS_IsException(header))
        return header;
    StringBuffer text;
    string_buffer_init(ctx, &text, 256);
    string_buffer_concat_value_free(&text, header);
    for (int i = 0; i < trace->count; i++) {
        string_buffer_puts8(&text, "\n    at ");
        eo_put_site(ctx, &text, &trace->sites[i]);
    }
    return string_buffer_end(&text);
}

static JSValue eo_format_stack(JSContext *ctx, JSValueConst error, const EoTrace *trace)
{
    EoRuntime *eo = &ctx->rt->eo;
    if (eo->formatting_stack || !JS_IsFunction(ctx, eo->prepare_stack_trace))
        return eo_default_stack(ctx, error, trace);
    JSValue sites = JS_NewArray(ctx);
    if (JS_IsException(sites))
        return sites;
    for (int i = 0; i < trace->count; i++) {
        JSValue site = eo_new_trace(ctx, &trace->sites[i], 1);
        if (JS_IsException(site) || JS_DefinePropertyValueUint32(ctx, sites, i, site, JS_PROP_C_W_E) < 0) {
            JS_FreeValue(ctx, sites);
            return JS_EXCEPTION;
        }
    }
    JSValueConst args[] = {ctx->global_obj, error, sites};
    eo->formatting_stack = true;
    JSValue stack = JS_CallFree(ctx, js_dup(eo->prepare_stack_trace), JS_UNDEFINED, countof(args), args);
    eo->formatting_stack = false;
    JS_FreeValue(ctx, sites);
    return stack;
}

static JSValue eo_call_site_constructor(JSContext *ctx, JSValueConst new_target, int argc, JSValueConst *argv)
{
    return JS_ThrowTypeError(ctx, "Constructor CallSite is not supported");
}

static void eo_delete(JSContext *ctx, JSValueConst object, const char *name)
{
    JSAtom key = JS_NewAtom(ctx, name);
    JS_DeleteProperty(ctx, object, key, 0);
    JS_FreeAtom(ctx, key);
}

static void eo_add_stack_api(JSContext *ctx)
{
    JSValue prototype = JS_NewObject(ctx);
    JSValue constructor = JS_NewCFunction2(ctx, eo_call_site_constructor, "CallSite", 0, JS_CFUNC_constructor, 0);
    JS_SetConstructor(ctx, constructor, prototype);
    JS_FreeValue(ctx, constructor);
    JS_SetPropertyFunctionList(ctx, prototype, eo_call_site_methods, countof(eo_call_site_methods));
    set_value(ctx, &ctx->class_proto[JS_CLASS_CALL_SITE], prototype);
    ctx->rt->class_array[JS_CLASS_CALL_SITE].finalizer = eo_trace_finalizer;
    ctx->rt->class_array[JS_CLASS_CALL_SITE].gc_mark = eo_trace_mark;

    ctx->eo.stack_getter = JS_NewCFunction(ctx, eo_get_stack, "", 0);
    ctx->eo.stack_setter = JS_NewCFunction(ctx, eo_set_stack, "", 1);
    eo_delete(ctx, ctx->class_proto[JS_CLASS_ERROR], "stack");
    eo_delete(ctx, ctx->error_ctor, "prepareStackTrace");
    JS_DefinePropertyValue(ctx, ctx->error_ctor, ctx->rt->eo.limit_key, js_int32(10), JS_PROP_C_W_E);
    JS_SetPropertyStr(ctx, ctx->error_ctor, "captureStackTrace",
                      JS_NewCFunction(ctx, eo_capture_stack_trace, "captureStackTrace", 2));
}
