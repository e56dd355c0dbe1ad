// Setting up runtimes and contexts, and their limits.

static int eo_count_steps(JSContext *ctx, void *opaque)
{
    EoRuntime *eo = &ctx->rt->eo;
    eo->steps += JS_INTERRUPT_COUNTER_INIT;
    if (eo->heap_limit)
        js_trigger_gc(ctx->rt, 0); // strings start no collection by themselves
    if (eo->is_past_heap_limit) {
        eo->is_past_heap_limit = false;
        eo_host_heap_limit(ctx);
    }
    if (eo->steps > eo->step_limit)
        eo_host_step_limit(ctx);
    if (eo->steps <= eo->step_limit && eo->steps <= eo->step_deadline)
        return false;
    // A promise executor swallows even an uncatchable error, so the very next step throws again.
    ctx->interrupt_counter = 1;
    return true;
}

uint64_t eo_steps(JSContext *ctx)
{
    return ctx->rt->eo.steps + JS_INTERRUPT_COUNTER_INIT - ctx->interrupt_counter;
}

void eo_set_step_limit(JSContext *ctx, uint64_t limit)
{
    ctx->rt->eo.step_limit = limit;
}

// Returns the deadline that it replaces.
uint64_t eo_swap_step_deadline(JSContext *ctx, uint64_t deadline)
{
    uint64_t outer = ctx->rt->eo.step_deadline;
    ctx->rt->eo.step_deadline = deadline;
    return outer;
}

// A time that the clocks skip or repeat takes the offset from before the change.
static int eo_offset_of_local_time(JSContext *ctx, int64_t local_ms)
{
    const double day = 86400000;
    double local = fmax(fmin(local_ms, 9e15), -9e15);
    int before = eo_host_utc_offset(ctx, local - day), after = eo_host_utc_offset(ctx, local + day);
    if (before == after || eo_host_utc_offset(ctx, local - before * 60000) == before)
        return before;
    return eo_host_utc_offset(ctx, local - after * 60000) == after ? after : before;
}

// Shared memory outlives any one runtime, so it is never freed.
static void *eo_shared_alloc(void *opaque, size_t size)
{
    return eo_host_alloc_zeroed(size);
}

static void eo_shared_keep(void *opaque, void *memory) {}

static JSAtom eo_private_atom(JSContext *ctx, const char *description)
{
    return js_symbol_to_atom(ctx, JS_NewPrivateSymbol(ctx, description));
}

static void eo_init_runtime(JSContext *ctx)
{
    JSRuntime *rt = ctx->rt;
    rt->eo = (EoRuntime){
        .pool = rt->eo.pool,
        .serial = rt->eo.serial,
        .continuation = JS_UNDEFINED,
        .thrower = JS_UNDEFINED,
        .step_limit = UINT64_MAX,
        .step_deadline = UINT64_MAX,
        .most_arguments = 125000, // what fits on the stack of Node's main thread
        .job = 1,
        .prepare_stack_trace = JS_UNDEFINED,
    };
    rt->eo.trace_key = eo_private_atom(ctx, "trace");
    rt->eo.stack_key = eo_private_atom(ctx, "stack");
    rt->eo.limit_key = JS_NewAtom(ctx, "stackTraceLimit");
    init_list_head(&rt->eo.weak);
    init_list_head(&rt->eo.registries);
    JS_SetGCThreshold(rt, 32 << 20); // booting makes little garbage
    JS_SetInterruptHandler(rt, eo_count_steps, NULL);
    JS_SetSharedArrayBufferFunctions(rt, &(JSSharedArrayBufferFunctions){eo_shared_alloc, eo_shared_keep, eo_shared_keep});
}

// A context with the language's own globals and no others.
JSContext *eo_new_context(JSRuntime *rt)
{
    JSContext *ctx = JS_NewContextRaw(rt);
    if (!ctx)
        return NULL;
    if (rt->eo.trace_key == JS_ATOM_NULL)
        eo_init_runtime(ctx);
    else
        rt->eo.steps += JS_INTERRUPT_COUNTER_INIT; // a context reports its steps in batches, and may never fill one
    eo_update_dispatch(ctx);
    ctx->interrupt_counter = JS_INTERRUPT_COUNTER_INIT;
    if (JS_AddIntrinsicBaseObjects(ctx) || JS_AddIntrinsicDate(ctx) || JS_AddIntrinsicEval(ctx) ||
        JS_AddIntrinsicRegExp(ctx) || JS_AddIntrinsicJSON(ctx) || JS_AddIntrinsicProxy(ctx) ||
        JS_AddIntrinsicMapSet(ctx) || JS_AddIntrinsicTypedArrays(ctx) || JS_AddIntrinsicPromise(ctx) ||
        eo_add_weak_references(ctx))
        return NULL;
    eo_add_closure_shapes(ctx);
    eo_add_stack_api(ctx);
    eo_add_regexp_statics(ctx);
    return ctx;
}

static JSObject *eo_real_global(JSContext *ctx)
{
    JSProxyData *proxy = JS_GetOpaque(ctx->global_obj, JS_CLASS_PROXY);
    return JS_VALUE_GET_OBJ(proxy ? proxy->target : ctx->global_obj);
}

// Puts a proxy in front of the global object.
int eo_intercept_global(JSContext *ctx, JSValueConst handler)
{
    JSValue proxy = JS_NewProxy(ctx, ctx->global_obj, handler);
    if (JS_IsException(proxy))
        return -1;
    int status = JS_SetProperty(ctx, ctx->global_obj, JS_ATOM_globalThis, js_dup(proxy));
    set_value(ctx, &ctx->global_obj, proxy);
    return status;
}

static JSValue eo_refuse_eval(JSContext *ctx, JSValueConst this_obj, const char *source, size_t len,
                              const char *file, int line, int flags, int scope)
{
    return JS_Throw(ctx, JS_MakeError2(ctx, JS_EVAL_ERROR, true, "Code generation from strings disallowed for this context"));
}

void eo_forbid_eval(JSContext *ctx)
{
    ctx->eval_internal = eo_refuse_eval;
}

// Returns the limit that it replaces.
uintptr_t eo_swap_stack_limit(JSRuntime *rt, uintptr_t lowest_address)
{
    uintptr_t old = rt->stack_limit;
    rt->stack_limit = lowest_address;
    return old;
}

int eo_check_stack(JSContext *ctx)
{
    if (!js_check_stack_overflow(ctx->rt, 0))
        return 0;
    JS_ThrowStackOverflow(ctx);
    return -1;
}

void eo_set_most_arguments(JSContext *ctx, uint32_t count)
{
    ctx->rt->eo.most_arguments = count;
}

// A limit is checked at collections, so under one they keep a rhythm that no snapshot changes.
void eo_set_gc_threshold(JSContext *ctx, size_t bytes)
{
    if (!ctx->rt->eo.heap_limit)
        JS_SetGCThreshold(ctx->rt, bytes);
}

size_t eo_heap_size(JSContext *ctx)
{
    return ctx->rt->malloc_state.malloc_size;
}

bool eo_take_user_code_ran(JSContext *ctx)
{
    bool ran = ctx->rt->eo.user_code_ran;
    ctx->rt->eo.user_code_ran = false;
    ctx->rt->eo.entered_count = 0;
    return ran;
}
