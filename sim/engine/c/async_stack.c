// The `at async` frames of a stack: who waits for the promise of the function that runs, who waits for theirs, and so
// on. As on V8, the chain ends at a promise that has more than one reaction.

// Promises that are resolved with each other make a ring.
#define EO_MAX_ASYNC_LINKS 1000

static JSValueConst eo_promise_of_resolver(JSValueConst function)
{
    JSClassID kind = JS_GetClassID(function);
    if (kind != JS_CLASS_PROMISE_RESOLVE_FUNCTION && kind != JS_CLASS_PROMISE_REJECT_FUNCTION)
        return JS_UNDEFINED;
    return ((JSPromiseFunctionData *)JS_GetOpaque(function, kind))->promise;
}

// The frame is that of an async function, an async generator or a module that awaits.
static JSValueConst eo_promise_of_frame(JSStackFrame *frame)
{
    if (JS_GetClassID(frame->cur_func) != JS_CLASS_ASYNC_GENERATOR_FUNCTION)
        return eo_promise_of_resolver(container_of(frame, JSAsyncFunctionData, func_state.frame)->resolving_funcs[0]);
    struct list_head *requests = &container_of(frame, JSAsyncGeneratorData, func_state.frame)->queue;
    return list_empty(requests) ? JS_UNDEFINED : list_entry(requests->next, JSAsyncGeneratorRequest, link)->promise;
}

static JSCFunctionDataRecord *eo_closure_of(JSValueConst function, JSCFunctionData *native)
{
    JSCFunctionDataRecord *closure = JS_GetOpaque(function, JS_CLASS_C_FUNCTION_DATA);
    return closure && closure->func == native ? closure : NULL;
}

// The suspended frame that `handler` resumes, if it is that of an `await`.
static JSStackFrame *eo_resumed_frame(JSValueConst handler)
{
    if (JS_GetClassID(handler) == JS_CLASS_ASYNC_FUNCTION_RESOLVE) {
        JSAsyncFunctionData *function = JS_VALUE_GET_OBJ(handler)->u.async_function_data;
        return function->is_active ? &function->func_state.frame : NULL;
    }
    JSCFunctionDataRecord *closure = eo_closure_of(handler, js_async_generator_resolve_function);
    JSAsyncGeneratorData *generator = closure ? JS_GetOpaque(closure->data[0], JS_CLASS_ASYNC_GENERATOR) : NULL;
    return generator && generator->state == JS_ASYNC_GENERATOR_STATE_EXECUTING ? &generator->func_state.frame : NULL;
}

static JSPromiseReactionData *eo_only_reaction(JSValueConst promise, bool on_rejection)
{
    JSPromiseData *state = JS_GetOpaque(promise, JS_CLASS_PROMISE);
    if (!state || state->promise_state != JS_PROMISE_PENDING)
        return NULL;
    struct list_head *reactions = &state->promise_reactions[on_rejection];
    return list_empty(reactions) || reactions->next != reactions->prev
        ? NULL : list_entry(reactions->next, JSPromiseReactionData, link);
}

// Returns how many sites it has filled in. Their values are borrowed.
static int eo_async_sites(JSStackFrame *outermost, EoSite *sites, int room)
{
    static const char *const combinators[] = {
        [PROMISE_MAGIC_all] = "all", [PROMISE_MAGIC_allSettled] = "allSettled", [PROMISE_MAGIC_any] = "any",
    };
    JSValueConst promise = eo_promise_of_frame(outermost);
    int count = 0;
    for (int links = 0; count < room && links < EO_MAX_ASYNC_LINKS; links++) {
        JSPromiseReactionData *fulfilled = eo_only_reaction(promise, false), *rejected = eo_only_reaction(promise, true);
        if (!fulfilled || !rejected)
            break;
        JSStackFrame *frame = eo_resumed_frame(fulfilled->handler);
        JSCFunctionDataRecord *element = eo_closure_of(fulfilled->handler, js_promise_all_resolve_element);
        if (!element)
            element = eo_closure_of(rejected->handler, js_promise_all_resolve_element);

        if (frame) {
            if (eo_is_shown(frame->cur_func))
                sites[count++] = (EoSite){frame->cur_func, frame->receiver, eo_frame_pc(frame), .is_async = true};
            promise = eo_promise_of_frame(frame);
        } else if (element) {
            sites[count++] = (EoSite){JS_UNDEFINED, JS_UNDEFINED, JS_VALUE_GET_INT(element->data[1]),
                                      .is_async = true, .combinator = combinators[element->magic & 3]};
            promise = eo_promise_of_resolver(element->data[3]);
        } else {
            promise = eo_promise_of_resolver(fulfilled->handler);
            if (JS_IsUndefined(promise))
                promise = eo_promise_of_resolver(fulfilled->resolving_funcs[0]);
        }
    }
    return count;
}
