// Each runtime's memory, in place of QuickJS's own pool: slabs from Rust's allocator, which can all be given back at once.
//
// Small blocks are cut from the newest slab and reused by size. A large block is a slab of its own. Each freeze begins an
// era, in which the blocks of earlier eras are neither freed nor reused, so that their pages stay clean.

// In a block's header, `block_size_idx` is its size in grains, and `block_idx` its era.
#define EO_GRAIN 16
#define EO_LARGE 0
#define EO_SMALL_SLAB 4096

typedef struct {
    struct list_head link;
    size_t size; // with this header
} EoSlab;

#define EO_LARGE_OVERHEAD (sizeof(EoSlab) + sizeof(JSMallocBlockHeader))

static void eo_init_pool(EoPool *pool)
{
    init_list_head(&pool->slabs);
    init_list_head(&pool->old_slabs);
}

static void eo_begin_era(EoPool *pool)
{
    while (!list_empty(&pool->slabs)) {
        struct list_head *link = pool->slabs.next;
        list_del(link);
        list_add(link, &pool->old_slabs);
    }
    memset(pool->free, 0, sizeof pool->free);
    pool->top = pool->end = NULL;
    pool->era++;
}

// Nothing of the runtime may be used again.
void eo_discard_runtime(JSRuntime *rt)
{
    struct list_head *link, *next;
    eo_begin_era(&rt->eo.pool);
    list_for_each_safe(link, next, &rt->eo.pool.old_slabs)
        eo_host_free(link, ((EoSlab *)link)->size);
    eo_host_free(rt, sizeof *rt);
}

static void *eo_add_slab(EoPool *pool, EoSlab *slab, size_t size)
{
    if (unlikely(!slab))
        return NULL;
    slab->size = size;
    list_add(&slab->link, &pool->slabs);
    return slab + 1;
}

static EO_INLINE void *eo_label_block(EoPool *pool, JSMallocBlockHeader *header, size_t grains)
{
    if (unlikely(!header))
        return NULL;
    header->u.block_idx = pool->era;
    header->block_size_idx = grains;
    return header + 1;
}

static EO_INLINE EoSlab *eo_slab_of(const void *large_block)
{
    return (EoSlab *)js_rc(large_block) - 1;
}

static EO_INLINE size_t eo_grains(size_t size)
{
    return (size + sizeof(JSMallocBlockHeader) + EO_GRAIN - 1) / EO_GRAIN;
}

static EO_INLINE size_t eo_block_size(const void *block)
{
    size_t grains = js_rc(block)->block_size_idx;
    return likely(grains != EO_LARGE) ? grains * EO_GRAIN - sizeof(JSMallocBlockHeader) : eo_slab_of(block)->size - EO_LARGE_OVERHEAD;
}

static no_inline void *eo_malloc_large(EoPool *pool, size_t size, void *allocate(size_t))
{
    size += EO_LARGE_OVERHEAD;
    return eo_label_block(pool, eo_add_slab(pool, allocate(size), size), EO_LARGE);
}

static no_inline bool eo_refill_pool(EoPool *pool)
{
    uint8_t *room = eo_add_slab(pool, eo_host_alloc(EO_SMALL_SLAB), EO_SMALL_SLAB);
    if (room)
        pool->top = room, pool->end = room + EO_SMALL_SLAB - sizeof(EoSlab);
    return room;
}

static EO_INLINE void *eo_malloc(EoPool *pool, size_t size)
{
    size_t grains = eo_grains(size);
    if (unlikely(grains >= countof(pool->free)))
        return eo_malloc_large(pool, size, eo_host_alloc);
    void **block = pool->free[grains];
    if (block) {
        pool->free[grains] = *block;
        return block;
    }
    if (unlikely(pool->end - pool->top < grains * EO_GRAIN) && !eo_refill_pool(pool))
        return NULL;
    pool->top += grains * EO_GRAIN;
    return eo_label_block(pool, (JSMallocBlockHeader *)(pool->top - grains * EO_GRAIN), grains);
}

static EO_INLINE void *eo_calloc(EoPool *pool, size_t size)
{
    if (unlikely(eo_grains(size) >= countof(pool->free)))
        return eo_malloc_large(pool, size, eo_host_alloc_zeroed);
    void *block = eo_malloc(pool, size);
    return block ? memset(block, 0, size) : NULL;
}

static no_inline void eo_free_large(void *block)
{
    EoSlab *slab = eo_slab_of(block);
    list_del(&slab->link);
    eo_host_free(slab, slab->size);
}

static EO_INLINE void eo_free(EoPool *pool, void *block)
{
    size_t grains = js_rc(block)->block_size_idx;
    if (js_rc(block)->u.block_idx != pool->era)
        return;
    if (unlikely(grains == EO_LARGE))
        return eo_free_large(block);
    *(void **)block = pool->free[grains];
    pool->free[grains] = block;
}

static void *eo_realloc(EoPool *pool, void *block, size_t size)
{
    JSMallocBlockHeader *header = js_rc(block);
    size_t old_size = eo_block_size(block);
    if (eo_grains(size) == header->block_size_idx)
        return block;
    if (header->block_size_idx == EO_LARGE && header->u.block_idx == pool->era && eo_grains(size) >= countof(pool->free)) {
        EoSlab *slab = eo_slab_of(block);
        list_del(&slab->link);
        EoSlab *resized = eo_host_realloc(slab, slab->size, size + EO_LARGE_OVERHEAD);
        header = resized ? eo_add_slab(pool, resized, size + EO_LARGE_OVERHEAD) : eo_add_slab(pool, slab, slab->size);
        return resized ? header + 1 : NULL;
    }
    void *moved = eo_malloc(pool, size);
    if (!moved)
        return NULL;
    JS_GC_TYPE(moved) = JS_GC_TYPE(block);
    JS_GC_MARK(moved) = JS_GC_MARK(block);
    JS_REF_COUNT(moved) = JS_REF_COUNT(block);
    memcpy(moved, block, size < old_size ? size : old_size);
    eo_free(pool, block);
    return moved;
}

#define js_arena_init(rt) eo_init_pool(&(rt)->eo.pool)
#define js_arena_malloc(rt, size) eo_malloc(&(rt)->eo.pool, size)
#define js_arena_calloc(rt, count, size) eo_calloc(&(rt)->eo.pool, (count) * (size))
#define js_arena_realloc(rt, block, size) eo_realloc(&(rt)->eo.pool, block, size)
#define js_arena_free(rt, block) eo_free(&(rt)->eo.pool, block)
#define js_arena_usable_size(rt, block) ((block) ? eo_block_size(block) : 0)
