// Remembers which shape an object gets from a new property, so that objects made alike share every step. QuickJS keeps
// a shape only while an object has it, and so builds the steps anew for each object.

// A remembered shape is copied when it grows, so this bounds the cost of an object that serves as a table.
#define EO_LARGEST_REMEMBERED_SHAPE 64

static JSProperty *stock_add_property(JSContext *ctx, JSObject *object, JSAtom key, int flags);

static EO_INLINE uint32_t eo_step_hash(JSShape *from, JSAtom key)
{
    return (from->hash + key) * 0x9E3779B1;
}

static EO_INLINE EoShapeStep *eo_shape_step(JSRuntime *rt, JSShape *from, JSAtom key)
{
    return &rt->eo.shape_steps[eo_step_hash(from, key) >> (32 - EO_SHAPE_STEP_BITS)];
}

// The step that gives `object` this new property, if it is remembered.
static EO_INLINE EoShapeStep *eo_known_step(JSRuntime *rt, JSObject *object, JSAtom key, int flags)
{
    if (!object->shape->is_hashed)
        return NULL;
    EoShapeStep *step = eo_shape_step(rt, object->shape, key);
    return step->from == object->shape && step->key == key && step->flags == flags ? step : NULL;
}

static EO_INLINE JSProperty *eo_take_step(JSContext *ctx, JSObject *object, EoShapeStep *step)
{
    JSShape *from = step->from, *to = step->to;
    if (to->prop_size != from->prop_size) {
        JSProperty *grown = js_realloc(ctx, object->prop, sizeof(JSProperty) * to->prop_size);
        if (!grown)
            return NULL;
        object->prop = grown;
    }
    object->shape = js_dup_shape(to);
    js_free_shape(ctx->rt, from);
    return &object->prop[to->prop_count - 1];
}

static JSProperty *add_property(JSContext *ctx, JSObject *object, JSAtom key, int flags)
{
    JSRuntime *rt = ctx->rt;
    JSShape *from = object->shape;
    if (!from->is_hashed || __JS_AtomIsTaggedInt(key) || from->prop_count >= EO_LARGEST_REMEMBERED_SHAPE)
        return stock_add_property(ctx, object, key, flags);
    EoShapeStep *step = eo_known_step(rt, object, key, flags);
    if (step)
        return eo_take_step(ctx, object, step);

    // Most steps are taken once, so only the second time counts.
    step = eo_shape_step(rt, from, key);
    uint16_t mark = eo_step_hash(from, key) >> 4;
    if (step->last_missed != mark) {
        step->last_missed = mark;
        return stock_add_property(ctx, object, key, flags);
    }
    // With the step's reference the shape is shared, and QuickJS changes no shared shape.
    js_dup_shape(from);
    JSProperty *property = stock_add_property(ctx, object, key, flags);
    if (!property) {
        js_free_shape(rt, from);
        return NULL;
    }
    EoShapeStep old = *step;
    *step = (EoShapeStep){from, js_dup_shape(object->shape), key, flags};
    // The new property has no value yet, but freeing never looks at an object that is still in use.
    js_free_shape_null(rt, old.from);
    js_free_shape_null(rt, old.to);
    return property;
}
