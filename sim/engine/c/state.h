// What the patches need from c/: state to embed in QuickJS's structures, and the functions that they call.

struct JSStackFrame;
struct JSFunctionBytecode;
struct JSObject;
struct JSParseState;
struct ValueSlot;

#define EO_INLINE inline __attribute__((always_inline))

// A frozen count starts in the middle of the uncounted range, since code that does not check makes it drift.
#define EO_FROZEN_COUNT (1 << 30)
#define EO_IS_COUNTED(block) __builtin_expect_with_probability(JS_REF_COUNT(block) < EO_FROZEN_COUNT / 2, true, 0.7)
#define EO_RETAIN(block) (EO_IS_COUNTED(block) ? JS_REF_COUNT(block)++ : 0)
// Whether that was the last reference.
#define EO_RELEASE(block) (EO_IS_COUNTED(block) && --JS_REF_COUNT(block) <= 0)

// For the interpreter. The frame's position is that of the jump's target, in case the step limit asks.
#define EO_POLL_AFTER_JUMP() (unlikely(--ctx->interrupt_counter <= 0) && (sf->cur_pc = pc + 1, __js_poll_interrupts(ctx)))

// Whose code a function is, by the name of its file.
typedef enum { EO_OWNER_HIDDEN, EO_OWNER_NODE, EO_OWNER_USER } EoOwner;

typedef enum { EO_JOB_THEN, EO_JOB_AWAIT, EO_JOB_THENABLE, EO_JOB_CALLBACK } EoJobKind;

// What a microtask remembers of the moment at which it was registered.
typedef struct {
    JSValue continuation;
    struct JSObject *promise; // for promise hooks, else NULL
    uint32_t tag;
    uint32_t after;           // see `eo_watch_job`
} EoCause;

// `to` is `from` with one more property. Both are counted.
typedef struct {
    struct JSShape *from, *to;
    JSAtom key;
    uint16_t flags;
    uint16_t last_missed; // some bits of the hash of the last step that looked here in vain
} EoShapeStep;

// Small, since most runs write to every page of the table, which then has to be restored.
#define EO_SHAPE_STEP_BITS 10

typedef enum { EO_VARIABLE, EO_PROPERTY, EO_ENTRY, EO_CONTENTS, EO_PROMISE } EoTarget;

// The values are borrowed, and JS_UNINITIALIZED where there is none.
typedef struct {
    EoTarget target;
    bool writes;
    uint32_t object;
    JSValue name, before, after;
} EoAccess;

typedef struct {
    bool is_on;
    uint32_t fresh_after;
    int library_members, member_count;
    JSAtom members[64];
    uint64_t recent[128];
} EoWatch;

#define EO_CALL_FLAG_FILL_DISPATCH (1 << 8)
// The file that is being compiled, or read from bytecode. All is 0 while `eval` or `Function` compiles.
typedef struct {
    const char *text;
    size_t len;
    uint32_t script; // the embedder's id
} EoUnit;

// See `memory.c`.
typedef struct {
    uint8_t *top, *end; // what is left of the newest slab
    uint16_t era;
    void *free[33];     // by size in grains
    struct list_head slabs, old_slabs;
} EoPool;

// One for each runtime.
typedef struct {
    EoPool pool;
    const void *dispatch[2][256];  // the interpreter's label for each opcode: in other code, and in the program's
    EoShapeStep shape_steps[1 << EO_SHAPE_STEP_BITS];
    JSValue continuation;
    bool user_code_ran;
    bool tracing;
    uint8_t entered_count;
    uint32_t entered[12][4];       // the functions that the tracer has been told of
    bool intercepts, calls_through;
    uint32_t serial;               // of the newest object or captured variable
    bool throw_is_new;             // the pending exception has not left a JavaScript frame yet
    bool formatting_stack;
    struct JSStackFrame *awaiting; // the suspended frame whose `await` is being registered
    JSValue thrower;               // the function that last threw, and where
    uint32_t thrower_pc;
    uint64_t steps;
    uint64_t step_limit;
    uint64_t step_deadline;        // ends one call, where the limit ends the run
    EoUnit unit;
    int module_depth;              // how many module evaluations are under way
    int frozen_atoms;
    bool is_collectable;           // nothing more is frozen
    bool is_past_heap_limit;
    size_t heap_limit;             // 0 for none
    uint32_t most_arguments;
    uint32_t job;                  // counts the times that microtasks have drained
    struct list_head weak;         // every `EoWeak`
    struct list_head registries;   // every `EoRegistry`
    JSValue prepare_stack_trace;
    JSValue promise_hooks[4];      // by JSPromiseHookType
    JSAtom trace_key;              // private: an error's frames
    JSAtom stack_key;              // private: an error's `stack`, once it is read or assigned
    JSAtom limit_key;              // "stackTraceLimit"
    EoWatch watch;
} EoRuntime;

// One for each context. Contexts are never freed, so these need no marking.
typedef struct {
    struct JSShape *closure_shapes[2]; // without and with `prototype`
    JSValue stack_getter;
    JSValue stack_setter;
    JSValue match_input;    // of the last successful match
    int match_ranges[11][2]; // the match, $1 to $9, and the last group
} EoContext;

void *eo_host_alloc(size_t size);
void *eo_host_alloc_zeroed(size_t size);
void *eo_host_realloc(void *block, size_t size, size_t new_size);
void eo_host_free(void *block, size_t size);
double eo_host_now(JSContext *ctx);
uint64_t eo_host_random(JSContext *ctx);
int eo_host_utc_offset(JSContext *ctx, int64_t epoch_ms);
size_t eo_host_zone_name(JSContext *ctx, int64_t epoch_ms, uint8_t *name, size_t size);
void eo_host_step_limit(JSContext *ctx);
void eo_host_heap_limit(JSContext *ctx);
void eo_host_before_deref(JSContext *ctx);
uint32_t eo_host_job_registered(JSContext *ctx, EoJobKind kind);
void eo_host_job_starts(JSContext *ctx, uint32_t tag);
void eo_host_job_queued(JSContext *ctx, uint32_t tag);
void eo_host_entered(JSContext *ctx, const void *owned_frame, uint32_t last_line);
void eo_host_access(JSContext *ctx, const EoAccess *access);
void eo_host_member(JSContext *ctx, int index, JSValueConst object, const JSValueConst *written);
void eo_host_job_follows(JSContext *ctx, uint32_t after, uint32_t group, bool is_last);
bool eo_host_intercepts(JSContext *ctx, JSValueConst file);
JSValue eo_host_intercepted(JSContext *ctx, JSValueConst function, JSValueConst receiver, int argc, JSValueConst *argv);
JSValue eo_host_import(JSContext *ctx, uint32_t script, JSValueConst specifier, JSValueConst attributes);
JSValue eo_host_import_meta(JSContext *ctx, uint32_t script);

static inline bool eo_is_private(JSRuntime *rt, JSAtom atom);
static int eo_set_private(JSContext *ctx, struct JSObject *object, JSAtom key, JSValue value);
static int eo_settle_lazy(JSContext *ctx, JSValueConst object, JSAtom key);
static JSValue eo_native_source(JSContext *ctx, JSValueConst function);

static EoOwner eo_owner_of(JSRuntime *rt, JSAtom file);
static void build_backtrace(JSContext *ctx, JSValueConst error, JSValueConst until, const char *file,
                            int line, int column, int flags);
static void eo_add_stack_accessor(JSContext *ctx, JSValueConst object);
static EO_INLINE void eo_note_entry(JSContext *ctx, struct JSStackFrame *frame, struct JSFunctionBytecode *code);
static void eo_unwind_frame(JSContext *ctx, struct JSStackFrame *frame);

static EoCause eo_job_cause(JSContext *ctx, JSJobFunc *job);
static struct JSStackFrame *eo_put_back_frame(JSRuntime *rt, struct JSStackFrame *frame);
static EoCause eo_reaction_cause(JSContext *ctx, JSValueConst promise, JSValueConst resolve);
static EoCause eo_dup_cause(const EoCause *cause);
static void eo_free_cause(JSRuntime *rt, EoCause *cause);
static void eo_mark_cause(JSRuntime *rt, EoCause *cause, JS_MarkFunc *mark);
static void eo_enqueue_reaction(JSContext *ctx, const EoCause *cause, JSValueConst *args);
static JSValue eo_run_job(JSContext *ctx, JSJobFunc *job, int argc, JSValueConst *argv, EoCause *cause);

static void eo_fill_dispatch(JSRuntime *rt, const void *const plain[256], const void *watched, const void *unfused_dup);
static void eo_watch_step(JSContext *ctx, struct JSStackFrame *frame, struct JSFunctionBytecode *code, uint8_t *pc, JSValue *sp);
static uint32_t *eo_local_serials(struct JSStackFrame *frame);
static uint32_t eo_serial_for_local(JSRuntime *rt, struct JSStackFrame *frame, int index);
static void eo_watch_settling(JSContext *ctx, JSValueConst promise, bool is_settled);
static void eo_watch_job(JSContext *ctx, JSJobFunc *job, JSValueConst *argv, uint32_t after);
static bool eo_is_intercepted(JSContext *ctx, struct JSFunctionBytecode *code);
static bool eo_goes_to_embedder(JSRuntime *rt, int flags);

static uint32_t eo_running_script(JSRuntime *rt);
static uint32_t eo_script_of_new_code(JSRuntime *rt);
static int eo_first_module_index(JSRuntime *rt);
static void eo_throw_bad_import(JSContext *ctx, int problem, JSModuleDef *importer, int request, JSAtom name);
static int eo_offset_of_local_time(JSContext *ctx, int64_t local_ms);
static struct JSObject *eo_real_global(JSContext *ctx);
static void eo_note_module_await(JSContext *ctx, struct JSStackFrame *frame);

static bool eo_is_shared_text(JSRuntime *rt, const void *start);
static char *eo_function_text(JSContext *ctx, const uint8_t *start, size_t len);
static void eo_free_function_text(JSContext *ctx, char *text);
static void eo_check_heap_limit(JSRuntime *rt);
static JSValue eo_parse_date(JSContext *ctx, JSValueConst text);
static int eo_append_zone_name(JSContext *ctx, JSValueConst date, char *text, int len, int size);
static int eo_write_json(JSContext *ctx, void *json, JSValue value);
static JSValue eo_number_from_json(const uint8_t *start, const uint8_t *end);
static bool eo_read_plain_json_string(struct JSParseState *s, const uint8_t **position);

static void eo_await_delegated_return(JSContext *ctx, JSValueConst generator, JSValueConst value);
static void eo_emit_flag(struct JSParseState *s, int variable, bool value);
static void eo_emit_async_close_on_throw(struct JSParseState *s, int label, int needs_close);
static JSCFunctionData eo_close_and_rethrow;
static bool eo_awaits_empty_resource(struct JSFunctionBytecode *code, JSValue *variables, int index);

static void eo_sort(struct ValueSlot *slots, size_t count, void *comparison);
static void eo_merge_sort(uint32_t *indices, size_t count, uint32_t *aside, void *comparison);
static void eo_remember_match(JSContext *ctx, JSValueConst input, uint8_t **captures, int count);

static const char *eo_reword(const char *format);
static bool eo_reword_syntax_error(struct JSParseState *s, const char **format);
static int js_parse_expect(struct JSParseState *s, int token);
static int eo_redeclared(struct JSParseState *s, JSAtom name);
static void eo_reword_json_error(JSContext *ctx, const char *text, size_t len);
static void eo_name_operand(JSContext *ctx, struct JSStackFrame *frame);
static int eo_throw(JSContext *ctx, int flags, const char *format, ...);
static JSValue eo_throw_not_iterable(JSContext *ctx, JSValueConst value);
static void eo_throw_bad_pattern(JSContext *ctx, JSValueConst pattern, JSValueConst flags, const char *problem);
static int eo_call_setter(JSContext *ctx, struct JSObject *setter, JSValueConst object, JSAtom key, JSValue value,
                          int flags);
