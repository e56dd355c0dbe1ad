// V8 quotes the failing expression, as in "a.b is not a function". This finds it again in the bytecode, by
// following which instruction produced each slot of the operand stack.

#define EO_SLOTS 256 // a ring, so that a depth misjudged after a backward jump does no harm
#define EO_MAX_CHAIN 16
#define EO_SECOND (1u << 31) // in a producer: the second of the two variables that `get_loc0_loc1` pushes

// What is known at one position of the bytecode. Positions are stored plus one, so that 0 is unknown.
typedef struct {
    uint32_t operands[2]; // the producers of what this instruction reads from, or calls; and of its index
    int depth;            // at the target of a forward jump
    uint32_t top;         // at the target of a backward jump, which is how a pattern gets its value
} EoInstruction;

typedef struct {
    JSContext *ctx;
    JSFunctionBytecode *code;
    EoInstruction *instructions;
} EoListing;

static int eo_jump_target(const uint8_t *bytes, int pc, int format)
{
    switch (format) {
    case OP_FMT_label8: return pc + 1 + (int8_t)bytes[pc + 1];
    case OP_FMT_label16: return pc + 1 + (int16_t)get_u16(bytes + pc + 1);
    case OP_FMT_label: return pc + 1 + (int32_t)get_u32(bytes + pc + 1);
    default: return -1;
    }
}

// Fills in the listing, and returns the position of the instruction that contains `last`.
static int eo_follow_operands(EoListing *listing, int last)
{
    const uint8_t *bytes = listing->code->byte_code_buf;
    uint32_t slots[EO_SLOTS] = {0};
    unsigned depth = 1 << 20;
#define EO_SLOT(from_top) slots[(depth - (from_top)) % EO_SLOTS]
    for (int pc = 0;; pc += short_opcode_info(bytes[pc]).size) {
        int op = bytes[pc];
        const JSOpCode *info = &short_opcode_info(op);
        EoInstruction *instruction = &listing->instructions[pc];
        if (instruction->depth)
            depth = instruction->depth;
        else if (instruction->top)
            EO_SLOT(1) = instruction->top;
        int pops = info->n_pop;
        if (info->fmt == OP_FMT_npop || info->fmt == OP_FMT_npop_u16)
            pops += get_u16(bytes + pc + 1);
        else if (info->fmt == OP_FMT_npopx)
            pops += op - OP_call0;
        bool is_method_call = op == OP_call_method || op == OP_tail_call_method;
        instruction->operands[0] = EO_SLOT(op == OP_append ? 1 : pops - is_method_call);
        instruction->operands[1] = EO_SLOT(1);
        uint32_t top = EO_SLOT(1);
        int kept = op == OP_get_field2 || op == OP_get_array_el2 || op == OP_dup;
        depth += kept - pops;
        for (int pushed = kept; pushed < info->n_push; pushed++, depth++)
            EO_SLOT(0) = op == OP_dup ? top : (pc + 1) | (op == OP_get_loc0_loc1 && pushed ? EO_SECOND : 0);
        int target = eo_jump_target(bytes, pc, info->fmt);
        if (target > pc && target <= last)
            listing->instructions[target].depth = depth + (op == OP_gosub);
        else if (target >= 0 && target < pc && info->n_pop == 0)
            listing->instructions[target].top = top;
        if (pc + info->size > last)
            return pc;
    }
#undef EO_SLOT
}

static uint32_t eo_position_of(uint32_t producer)
{
    return (producer & ~EO_SECOND) - 1;
}

// The variable that the producer leaves on the stack.
static JSAtom eo_variable_at(JSFunctionBytecode *code, uint32_t producer)
{
    const uint8_t *bytes = code->byte_code_buf + eo_position_of(producer);
    int op = bytes[0], index;
    switch (short_opcode_info(op).fmt) {
    case OP_FMT_atom: return op == OP_get_var ? get_u32(bytes + 1) : JS_ATOM_NULL;
    case OP_FMT_var_ref: return code->closure_var[get_u16(bytes + 1)].var_name;
    case OP_FMT_none_var_ref: return code->closure_var[(op - OP_get_var_ref0) % 4].var_name;
    case OP_FMT_arg: index = get_u16(bytes + 1); break;
    case OP_FMT_none_arg: index = (op - OP_get_arg0) % 4; break;
    case OP_FMT_loc: index = code->arg_count + get_u16(bytes + 1); break;
    case OP_FMT_loc8: index = code->arg_count + bytes[1]; break;
    case OP_FMT_none_loc:
        index = code->arg_count + (op == OP_get_loc0_loc1 ? producer >= EO_SECOND : (op - OP_get_loc0) % 4);
        break;
    default: return op == OP_undefined ? JS_ATOM_undefined : op == OP_null ? JS_ATOM_null : JS_ATOM_NULL;
    }
    return code->vardefs && index < code->arg_count + code->var_count ? code->vardefs[index].var_name : JS_ATOM_NULL;
}

static void eo_put_atom(JSContext *ctx, StringBuffer *text, const char *before, JSAtom atom)
{
    string_buffer_puts8(text, before);
    string_buffer_concat_value_free(text, JS_AtomToString(ctx, atom));
}

static void eo_put_expression(EoListing *listing, StringBuffer *text, uint32_t producer, int chain)
{
    if (!producer || chain > EO_MAX_CHAIN) {
        string_buffer_puts8(text, "(intermediate value)");
        return;
    }
    const uint8_t *bytes = listing->code->byte_code_buf + eo_position_of(producer);
    const uint32_t *operands = listing->instructions[eo_position_of(producer)].operands;
    JSAtom variable = eo_variable_at(listing->code, producer);
    int op = bytes[0];
    if (variable != JS_ATOM_NULL) {
        eo_put_atom(listing->ctx, text, "", variable);
    } else if (op == OP_get_field || op == OP_get_field2 || op == OP_get_length) {
        eo_put_expression(listing, text, operands[0], chain + 1);
        eo_put_atom(listing->ctx, text, ".", op == OP_get_length ? JS_ATOM_length : get_u32(bytes + 1));
    } else if (op == OP_get_array_el || op == OP_get_array_el2) {
        eo_put_expression(listing, text, operands[0], chain + 1);
        string_buffer_putc8(text, '[');
        eo_put_expression(listing, text, operands[1], chain + 1);
        string_buffer_putc8(text, ']');
    } else if (op == OP_call || op == OP_call_method || (op >= OP_call0 && op <= OP_call3)) {
        eo_put_expression(listing, text, operands[0], chain + 1);
        string_buffer_puts8(text, "(...)");
    } else if (op >= OP_push_0 && op <= OP_push_7) {
        string_buffer_putc8(text, '0' + op - OP_push_0);
    } else {
        eo_put_expression(listing, text, 0, chain);
    }
}

// The first key of the pattern that starts at `pc`.
static JSAtom eo_first_key(JSFunctionBytecode *code, int pc)
{
    const uint8_t *bytes = code->byte_code_buf;
    for (int seen = 0; seen < 4 && pc < code->byte_code_len; seen++, pc += short_opcode_info(bytes[pc]).size)
        if (bytes[pc] == OP_get_field || bytes[pc] == OP_get_field2)
            return get_u32(bytes + pc + 1);
    return JS_ATOM_NULL;
}

static bool eo_message_contains(JSValueConst message, const char *part)
{
    JSString *text = JS_VALUE_GET_STRING(message);
    return !text->is_wide_char && memmem(str8(text), text->len, part, strlen(part));
}

// Rewrites the message of an error that the interpreter has just thrown in `frame`.
static void eo_name_operand(JSContext *ctx, JSStackFrame *frame)
{
    JSRuntime *rt = ctx->rt;
    if (!JS_IsError(rt->current_exception))
        return;
    JSObject *error = JS_VALUE_GET_OBJ(rt->current_exception);
    JSValueConst message = eo_own_value(error, JS_ATOM_message);
    if (find_own_property1(error, rt->eo.trace_key) || !eo_is_nonempty_string(message) ||
        error->shape->proto != JS_VALUE_GET_PTR(ctx->native_error_proto[JS_TYPE_ERROR]))
        return;
    JSFunctionBytecode *code = JS_GetFunctionBytecode(frame->cur_func);
    EoListing listing = {ctx, code, js_calloc_rt(rt, code->byte_code_len, sizeof(EoInstruction))};
    if (!listing.instructions)
        return;
    eo_follow_operands(&listing, code->byte_code_len - 1);
    int pc = eo_follow_operands(&listing, eo_frame_pc(frame));
    const uint8_t *bytes = listing.code->byte_code_buf + pc;
    int op = bytes[0], format = short_opcode_info(op).fmt;
    bool is_call = format == OP_FMT_npop || format == OP_FMT_npopx;
    uint32_t operand = listing.instructions[pc].operands[0];
    const char *problem = NULL;
    JSAtom key;
    StringBuffer text;
    string_buffer_init(ctx, &text, 0);
    if (is_call && (eo_message_contains(message, "not a function") || eo_message_contains(message, "not a constructor")))
        problem = op == OP_call_constructor ? " is not a constructor" : " is not a function";
    else if ((op == OP_for_of_start || op == OP_append) && eo_message_contains(message, "terator"))
        problem = " is not iterable";
    else if (op == OP_for_await_of_start && eo_message_contains(message, "not "))
        problem = " is not async iterable";

    if (problem) {
        eo_put_expression(&listing, &text, operand, 0);
        string_buffer_puts8(&text, problem);
    } else if (op == OP_to_object && (key = eo_first_key(code, pc)) != JS_ATOM_NULL) {
        eo_put_atom(ctx, &text, "Cannot destructure property '", key);
        string_buffer_puts8(&text, "' of '");
        int producer = operand ? listing.code->byte_code_buf[eo_position_of(operand)] : OP_nop;
        bool is_parameter = producer >= OP_get_arg0 && producer <= OP_get_arg3 && eo_variable_at(code, operand) == JS_ATOM_NULL;
        if (is_parameter)
            string_buffer_puts8(&text, "undefined");
        else
            eo_put_expression(&listing, &text, operand, 0);
        string_buffer_puts8(&text, eo_message_contains(message, "null") ? "' as it is null." : "' as it is undefined.");
    } else if (op == OP_check_ctor || op == OP_init_ctor) {
        string_buffer_puts8(&text, "Class constructor ");
        string_buffer_concat_value_free(&text, eo_function_name(ctx, frame->cur_func));
        string_buffer_puts8(&text, " cannot be invoked without 'new'");
    } else if ((op == OP_throw_error || op == OP_put_var) && eo_message_contains(message, "read only") &&
               !eo_message_contains(message, "object '")) {
        string_buffer_puts8(&text, "Assignment to constant variable.");
    } else if (op >= OP_mul && op <= OP_pow && eo_message_contains(message, "BigInt")) {
        string_buffer_puts8(&text, "Cannot mix BigInt and other types, use explicit conversions");
    }
    if (text.len > 0)
        eo_set_message(ctx, &text);
    else
        string_buffer_free(&text);
    js_free_rt(rt, listing.instructions);
}
