// Moving and releasing values, as the compiler will not arrange it in a function as large as the interpreter.

// Word by word. One wide load would have to wait for the two stores that wrote the value.
static EO_INLINE void eo_store(JSValue *slot, JSValue value)
{
    slot->u.uint64 = value.u.uint64;
    slot->tag = value.tag;
}

static void js_free_value_rt(JSRuntime *rt, JSValue value);

static EO_INLINE void eo_free_value(JSRuntime *rt, JSValue value)
{
    if (JS_VALUE_HAS_REF_COUNT(value) && unlikely(EO_RELEASE(JS_VALUE_GET_PTR(value))))
        js_free_value_rt(rt, value);
}

#define JS_FreeValueRT(runtime, value) eo_free_value(runtime, value)
#define JS_FreeValue(context, value) eo_free_value((context)->rt, value)
