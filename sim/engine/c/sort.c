// Sorting with V8's calls of the comparator: a TimSort for arrays, and a merge sort for typed arrays.

#define EO_WINS_TO_GALLOP 7

typedef struct {
    ValueSlot *slots;
    size_t count;
} EoRun;

typedef struct {
    struct array_sort_context *comparison;
    size_t wins_to_gallop; // falls while galloping pays, and rises when it does not
    // Lengths grow as fast as the Fibonacci numbers towards the bottom, so this is room enough.
    EoRun runs[96];
    int count;
} EoSorter;

static bool eo_precedes(const ValueSlot *later, const ValueSlot *earlier, void *comparison)
{
    return js_array_cmp_generic(later, earlier, comparison) < 0;
}

// Sorts the run at the start of `slots`, to at least `least` elements, and returns its length.
static size_t eo_make_run(ValueSlot *slots, size_t count, size_t least, void *comparison)
{
    if (count < 2)
        return count;
    bool descending = eo_precedes(&slots[1], &slots[0], comparison);
    size_t length = 2;
    while (length < count && eo_precedes(&slots[length], &slots[length - 1], comparison) == descending)
        length++;
    for (size_t low = 0, high = length - 1; descending && low < high; low++, high--) {
        ValueSlot swapped = slots[low];
        slots[low] = slots[high];
        slots[high] = swapped;
    }
    for (; length < count && length < least; length++) {
        ValueSlot pivot = slots[length];
        size_t low = 0, high = length;
        while (low < high) {
            size_t middle = low + (high - low) / 2;
            if (eo_precedes(&pivot, &slots[middle], comparison))
                high = middle;
            else
                low = middle + 1;
        }
        memmove(&slots[low + 1], &slots[low], (length - low) * sizeof(ValueSlot));
        slots[low] = pivot;
    }
    return length;
}

static bool eo_goes_before(ValueSlot *slot, ValueSlot *key, bool key_is_later, void *comparison)
{
    return key_is_later ? !eo_precedes(key, slot, comparison) : eo_precedes(slot, key, comparison);
}

// How many elements of `run` go before `key`. It searches in doubling steps from one end, and then by halves.
static size_t eo_gallop(EoRun run, ValueSlot *key, bool key_is_later, bool from_end, void *comparison)
{
    size_t passed = 0, probe = 0;
    for (; probe < run.count; passed = probe + 1, probe = 2 * probe + 1) {
        ValueSlot *slot = &run.slots[from_end ? run.count - 1 - probe : probe];
        if (eo_goes_before(slot, key, key_is_later, comparison) == from_end)
            break;
    }
    probe = probe < run.count ? probe : run.count;
    size_t low = from_end ? run.count - probe : passed, high = from_end ? run.count - passed : probe;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (eo_goes_before(&run.slots[middle], key, key_is_later, comparison))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Two runs on their way into `room`, which fills from one end. The shorter one has been copied aside.
typedef struct {
    EoRun runs[2], room;
    bool from_end;
} EoMerge;

static ValueSlot *eo_next_slot(EoMerge *merge, int side)
{
    return &merge->runs[side].slots[merge->from_end ? merge->runs[side].count - 1 : 0];
}

static ValueSlot *eo_cut(EoRun *run, size_t count, bool from_end)
{
    run->count -= count;
    return from_end ? run->slots + run->count : (run->slots += count) - count;
}

// Returns whether any comparing is left to do. The last element of the run that is aside goes in last.
static bool eo_take(EoMerge *merge, int side, size_t count)
{
    bool from_end = merge->from_end;
    memmove(eo_cut(&merge->room, count, from_end), eo_cut(&merge->runs[side], count, from_end), count * sizeof(ValueSlot));
    return merge->runs[from_end].count > 1 && merge->runs[!from_end].count > 0;
}

// Takes one element at a time until a run keeps winning, and then whole stretches while they are long.
static void eo_interleave(EoSorter *sorter, EoMerge *merge)
{
    bool from_end = merge->from_end;
    if (!eo_take(merge, !from_end, 1))
        return;
    for (;; sorter->wins_to_gallop++) {
        size_t wins[2] = {0, 0};
        while (wins[0] + wins[1] < sorter->wins_to_gallop) {
            int side = eo_precedes(eo_next_slot(merge, 1), eo_next_slot(merge, 0), sorter->comparison) != from_end;
            wins[side]++;
            wins[!side] = 0;
            if (!eo_take(merge, side, 1))
                return;
        }
        sorter->wins_to_gallop++;
        do {
            sorter->wins_to_gallop -= sorter->wins_to_gallop > 1;
            for (int side = 0; side < 2; side++) {
                size_t before = eo_gallop(merge->runs[side], eo_next_slot(merge, !side), !side, from_end, sorter->comparison);
                wins[side] = from_end ? merge->runs[side].count - before : before;
                if (!eo_take(merge, side, wins[side]) || !eo_take(merge, !side, 1))
                    return;
            }
        } while (wins[0] >= EO_WINS_TO_GALLOP || wins[1] >= EO_WINS_TO_GALLOP);
    }
}

static void eo_merge(EoSorter *sorter, EoRun first, EoRun second)
{
    struct array_sort_context *comparison = sorter->comparison;
    eo_cut(&first, eo_gallop(first, second.slots, true, false, comparison), false);
    if (first.count == 0)
        return;
    second.count = eo_gallop(second, &first.slots[first.count - 1], false, true, comparison);
    if (second.count == 0)
        return;

    bool from_end = first.count > second.count;
    EoMerge merge = {{first, second}, {first.slots, first.count + second.count}, from_end};
    EoRun *shorter = &merge.runs[from_end];
    ValueSlot *aside = js_malloc(comparison->ctx, shorter->count * sizeof(ValueSlot));
    if (!aside) {
        comparison->exception = 1;
        return;
    }
    shorter->slots = memcpy(aside, shorter->slots, shorter->count * sizeof(ValueSlot));
    eo_interleave(sorter, &merge);
    eo_take(&merge, !from_end, merge.runs[!from_end].count);
    eo_take(&merge, from_end, shorter->count);
    js_free(comparison->ctx, aside);
}

static bool eo_outweighs_next_two(EoSorter *sorter, int index)
{
    return index < 0 || sorter->runs[index].count > sorter->runs[index + 1].count + sorter->runs[index + 2].count;
}

// Merges the newest runs until each is longer than the next two together or, at the end, until one is left.
static void eo_collapse(EoSorter *sorter, bool is_end)
{
    for (EoRun *runs = sorter->runs; sorter->count > 1; sorter->count--) {
        int at = sorter->count - 2;
        if (is_end || !eo_outweighs_next_two(sorter, at - 1) || !eo_outweighs_next_two(sorter, at - 2))
            at -= at > 0 && runs[at - 1].count < runs[at + 1].count;
        else if (runs[at].count > runs[at + 1].count)
            return;
        eo_merge(sorter, runs[at], runs[at + 1]);
        runs[at].count += runs[at + 1].count;
        runs[at + 1] = runs[sorter->count - 1];
    }
}

static void eo_sort(ValueSlot *slots, size_t count, void *comparison)
{
    size_t least = count, remainder = 0;
    for (; least >= 64; least >>= 1)
        remainder |= least & 1;
    EoSorter sorter;
    sorter.comparison = comparison;
    sorter.wins_to_gallop = EO_WINS_TO_GALLOP;
    sorter.count = 0;
    for (EoRun rest = {slots, count}; rest.count > 0; ) {
        size_t length = eo_make_run(rest.slots, rest.count, least + remainder, comparison);
        sorter.runs[sorter.count++] = (EoRun){eo_cut(&rest, length, false), length};
        eo_collapse(&sorter, false);
    }
    eo_collapse(&sorter, true);
}

// `aside` has room for half of the indices.
static void eo_merge_sort(uint32_t *indices, size_t count, uint32_t *aside, void *comparison)
{
    size_t split = count / 2;
    if (split == 0)
        return;
    eo_merge_sort(indices, split, aside, comparison);
    eo_merge_sort(indices + split, count - split, aside, comparison);
    memcpy(aside, indices, split * sizeof(*indices));
    for (size_t taken = 0, right = split; taken < split; ) {
        uint32_t *target = &indices[taken + right - split];
        bool is_right_first = right < count && js_TA_cmp_generic(&aside[taken], &indices[right], comparison) > 0;
        *target = is_right_first ? indices[right++] : aside[taken++];
    }
}
