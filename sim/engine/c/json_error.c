// V8's message for text that is not JSON. Servers pass it on to their clients, so it must match. The text is
// scanned again, only after the real parser has failed.

#define EO_JSON_CONTEXT 10

typedef struct {
    JSContext *ctx;
    JSString *text;
    uint32_t at;
    const char *problem; // NULL for an unexpected token
} EoJsonScan;

static int eo_json_peek(EoJsonScan *scan)
{
    return scan->at < scan->text->len ? string_get(scan->text, scan->at) : -1;
}

static bool eo_json_accept(EoJsonScan *scan, const char *any_of)
{
    int next = eo_json_peek(scan);
    bool found = next > 0 && next < 128 && strchr(any_of, next);
    scan->at += found;
    return found;
}

static bool eo_json_accept_run(EoJsonScan *scan, const char *any_of)
{
    uint32_t start = scan->at;
    while (eo_json_accept(scan, any_of)) {}
    return scan->at > start;
}

static bool eo_json_token(EoJsonScan *scan, const char *any_of)
{
    eo_json_accept_run(scan, " \t\r\n");
    return eo_json_accept(scan, any_of);
}

static bool eo_json_fail(EoJsonScan *scan, const char *problem)
{
    scan->problem = problem;
    return false;
}

// After the opening quote.
static bool eo_json_string(EoJsonScan *scan)
{
    while (!eo_json_accept(scan, "\"")) {
        if (eo_json_peek(scan) < ' ')
            return eo_json_fail(scan, eo_json_peek(scan) < 0 ? "Unterminated string in" : "Bad control character in string literal in");
        if (!eo_json_accept(scan, "\\")) {
            scan->at++;
        } else if (eo_json_accept(scan, "u")) {
            for (int i = 0; i < 4; i++)
                if (!eo_json_accept(scan, "0123456789abcdefABCDEF"))
                    return eo_json_fail(scan, "Bad Unicode escape in");
        } else if (!eo_json_accept(scan, "\"\\/bfnrt")) {
            return eo_json_fail(scan, eo_json_peek(scan) < 0 || eo_json_peek(scan) > 0xff ? NULL : "Bad escaped character in");
        }
    }
    return true;
}

static bool eo_json_number(EoJsonScan *scan)
{
    static const char digits[] = "0123456789";
    bool is_negative = eo_json_accept(scan, "-");
    if (eo_json_accept(scan, "0") ? is_digit(eo_json_peek(scan)) : !eo_json_accept_run(scan, digits))
        return eo_json_fail(scan, is_negative && !is_digit(eo_json_peek(scan)) ? "No number after minus sign in" : NULL);
    if (eo_json_accept(scan, ".") && !eo_json_accept_run(scan, digits))
        return eo_json_fail(scan, "Unterminated fractional number in");
    if (!eo_json_accept(scan, "eE"))
        return true;
    eo_json_accept(scan, "+-");
    return eo_json_accept_run(scan, digits) || eo_json_fail(scan, "Exponent part is missing a number in");
}

static bool eo_json_value(EoJsonScan *scan)
{
    if (js_check_stack_overflow(scan->ctx->rt, 0))
        return false;
    if (eo_json_token(scan, "\""))
        return eo_json_string(scan);
    if (eo_json_accept(scan, "[")) {
        if (eo_json_token(scan, "]"))
            return true;
        do {
            if (!eo_json_value(scan))
                return false;
        } while (eo_json_token(scan, ","));
        return eo_json_accept(scan, "]") || eo_json_fail(scan, "Expected ',' or ']' after array element in");
    }
    if (eo_json_accept(scan, "{")) {
        if (eo_json_token(scan, "}"))
            return true;
        const char *no_name = "Expected property name or '}' in";
        do {
            if (!(eo_json_token(scan, "\"") || eo_json_fail(scan, no_name)) || !eo_json_string(scan) ||
                !(eo_json_token(scan, ":") || eo_json_fail(scan, "Expected ':' after property name in")) || !eo_json_value(scan))
                return false;
            no_name = "Expected double-quoted property name in";
        } while (eo_json_token(scan, ","));
        return eo_json_accept(scan, "}") || eo_json_fail(scan, "Expected ',' or '}' after property value in");
    }
    int first = eo_json_peek(scan);
    const char *word = first == 't' ? "true" : first == 'f' ? "false" : first == 'n' ? "null" : NULL;
    if (!word)
        return eo_json_number(scan);
    for (; *word && eo_json_peek(scan) == *word; word++)
        scan->at++;
    return !*word;
}

static void eo_put_json_position(EoJsonScan *scan, StringBuffer *message)
{
    uint32_t line = 1, line_start = 0;
    for (uint32_t i = 0; i < scan->at; i++) {
        int unit = string_get(scan->text, i);
        if (unit == '\r' || unit == '\n') {
            line += unit == '\r' || i == 0 || string_get(scan->text, i - 1) != '\r';
            line_start = i + 1;
        }
    }
    char text[160];
    snprintf(text, sizeof(text), "%s JSON at position %u (line %u column %u)", scan->problem, scan->at, line,
             scan->at - line_start + 1);
    string_buffer_puts8(message, text);
}

static void eo_put_json_excerpt(EoJsonScan *scan, StringBuffer *message, const char *source)
{
    uint32_t len = scan->text->len;
    bool is_long = len > 2 * EO_JSON_CONTEXT;
    bool cuts_start = is_long && scan->at >= EO_JSON_CONTEXT, cuts_end = is_long && scan->at < len - EO_JSON_CONTEXT;
    if (strcmp(source, "undefined") && strcmp(source, "[object Object]") && strcmp(source, "NaN") && strcmp(source, "Infinity")) {
        string_buffer_puts8(message, "Unexpected token '");
        string_buffer_putc16(message, eo_json_peek(scan));
        string_buffer_puts8(message, "', ");
    }
    string_buffer_puts8(message, cuts_start ? "...\"" : "\"");
    string_buffer_concat(message, scan->text, cuts_start ? scan->at - EO_JSON_CONTEXT : 0, cuts_end ? scan->at + EO_JSON_CONTEXT : len);
    string_buffer_puts8(message, cuts_end ? "\"... is not valid JSON" : "\" is not valid JSON");
}

static void eo_reword_json_error(JSContext *ctx, const char *source, size_t len)
{
    JSValueConst error = ctx->rt->current_exception;
    if (!JS_IsError(error) || JS_VALUE_GET_OBJ(error)->shape->proto != JS_VALUE_GET_PTR(ctx->native_error_proto[JS_SYNTAX_ERROR]))
        return;
    // The place in the JSON text is not a place in the program.
    build_backtrace(ctx, error, JS_UNDEFINED, NULL, 0, 0, 0);
    JSValue text = JS_NewStringLen(ctx, source, len);
    if (JS_IsException(text))
        return;
    EoJsonScan scan = {ctx, JS_VALUE_GET_STRING(text)};
    if (eo_json_value(&scan) && !eo_json_token(&scan, ""))
        scan.problem = "Unexpected non-whitespace character after";
    int next = eo_json_peek(&scan);
    if (!scan.problem && (next == '"' || next == '-' || is_digit(next)))
        scan.problem = next == '"' ? "Unexpected string in" : "Unexpected number in";
    StringBuffer message;
    string_buffer_init(ctx, &message, 64);
    if (scan.problem)
        eo_put_json_position(&scan, &message);
    else if (next < 0)
        string_buffer_puts8(&message, "Unexpected end of JSON input");
    else
        eo_put_json_excerpt(&scan, &message, source);
    eo_set_message(ctx, &message);
    JS_FreeValue(ctx, text);
}
