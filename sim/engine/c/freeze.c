// Makes everything that is alive immortal, and takes it out of the collector's sight. No program can tell: a runtime
// whose weak references may clear is not frozen (collect.c), and the arena reuses no memory from before a snapshot anyway.

// Finding the new atoms means reading them all, which is worth it only after this many.
#define EO_ATOMS_WORTH_FREEZING 200
#define EO_ROOM_IN_TABLES 2000

bool eo_is_freeing(JSContext *ctx)
{
    return ctx->rt->gc_phase != JS_GC_PHASE_NONE;
}

// A table that a run outgrows would be rebuilt in every run.
static void eo_make_room_in_tables(JSRuntime *rt)
{
    while (rt->shape_hash_count + EO_ROOM_IN_TABLES > 2 * rt->shape_hash_size && !resize_shape_hash(rt, rt->shape_hash_bits + 1))
        ;
    while (rt->atom_count + EO_ROOM_IN_TABLES > rt->atom_count_resize && !JS_ResizeAtomHash(rt, rt->atom_hash_size * 2))
        ;
}

static void eo_stop_counting(JSRuntime *rt)
{
    struct list_head *link, *next;
    list_for_each_safe(link, next, &rt->gc_obj_list) {
        JSGCObjectHeader *object = list_entry(link, JSGCObjectHeader, link);
        // A shape that is not hashed belongs to one object, which changes it in place.
        if (JS_GC_TYPE(object) != JS_GC_OBJ_TYPE_SHAPE || ((JSShape *)object)->is_hashed)
            JS_REF_COUNT(object) = EO_FROZEN_COUNT;
        init_list_head(link);
    }
    init_list_head(&rt->gc_obj_list);
    if (rt->atom_count < rt->eo.frozen_atoms + EO_ATOMS_WORTH_FREEZING)
        return;
    rt->eo.frozen_atoms = rt->atom_count;
    eo_make_room_in_tables(rt);
    for (int i = 1; i < rt->atom_size; i++)
        if (!atom_is_free(rt->atom_array[i]) && EO_IS_COUNTED(rt->atom_array[i]))
            JS_REF_COUNT(rt->atom_array[i]) = EO_FROZEN_COUNT;
}

void eo_freeze_heap(JSContext *ctx)
{
    if (!eo_is_freeing(ctx) && !ctx->rt->eo.is_collectable)
        eo_stop_counting(ctx->rt);
    eo_begin_era(&ctx->rt->eo.pool);
}
