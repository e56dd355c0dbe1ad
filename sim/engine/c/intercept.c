// Lets the embedder stand between chosen functions and their callers, and leaves the functions themselves as they are.

static bool eo_is_intercepted(JSContext *ctx, JSFunctionBytecode *code)
{
    // The body of a module or a script is not called as a function is.
    return ctx->rt->eo.intercepts && code->func_name != JS_ATOM__eval_ && code->owner != EO_OWNER_HIDDEN &&
           code->filename != JS_ATOM_NULL && eo_host_intercepts(ctx, eo_key_value(ctx->rt, code->filename));
}

// Asked on entry to an intercepted function.
static bool eo_goes_to_embedder(JSRuntime *rt, int flags)
{
    bool is_from_embedder = rt->eo.calls_through;
    rt->eo.calls_through = false;
    return !is_from_embedder && !(flags & JS_CALL_FLAG_CONSTRUCTOR);
}

void eo_start_intercepting(JSContext *ctx)
{
    ctx->rt->eo.intercepts = true;
}

// Returns whether it is written in JavaScript. The other closures of the same code are intercepted with it.
bool eo_intercept_function(JSValueConst function)
{
    JSFunctionBytecode *code = JS_GetFunctionBytecode(function);
    if (code)
        code->is_intercepted = true;
    return code;
}

JSValue eo_call_through(JSContext *ctx, JSValueConst function, JSValueConst receiver, int argc, JSValueConst *argv)
{
    ctx->rt->eo.calls_through = true;
    JSValue result = JS_Call(ctx, function, receiver, argc, argv);
    ctx->rt->eo.calls_through = false;
    return result;
}

// Where a function keeps a variable that it has captured, or null.
JSValue *eo_captured_variable(JSContext *ctx, JSValueConst function, const char *name)
{
    JSFunctionBytecode *code = JS_GetFunctionBytecode(function);
    JSAtom wanted = JS_NewAtom(ctx, name);
    JSValue *found = NULL;
    for (int i = 0; code && i < code->closure_var_count; i++)
        if (code->closure_var[i].var_name == wanted)
            found = JS_VALUE_GET_OBJ(function)->u.func.var_refs[i]->pvalue;
    JS_FreeAtom(ctx, wanted);
    return found;
}

// Where a function begins. False if it is not written in JavaScript.
bool eo_describe_function(JSContext *ctx, JSValueConst function, EoFrame *described)
{
    JSFunctionBytecode *code = JS_GetFunctionBytecode(function);
    if (code)
        *described = (EoFrame){eo_function_name(ctx, function), JS_AtomToString(ctx, code->filename), code->line_num, code->col_num};
    return code;
}
