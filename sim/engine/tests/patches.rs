//! One test for each file in `patches/`. Expected texts are what V8 gives.

use std::cell::RefCell;

use everyorder_engine::{Attributes, Call, CodeCache, JobKind, Js, Origin, Tracer, WasmHost};

/// Runs a script and its microtasks, then reads the global `out`.
fn run(js: Js, source: &str) -> String {
    let result = js.eval(source, "test.js").and_then(|_| js.run_jobs());
    result
        .and_then(|()| js.global().get("out")?.to_string())
        .unwrap_or_else(|_| panic!("{}", js.catch_text()))
}

fn out(source: &str) -> String {
    run(Js::new(), source)
}

#[test]
fn state() {
    let js = Js::new();
    js.eval("(function () {})()", "node:library").unwrap();
    assert!(!js.take_user_code_ran());
    js.eval("(async () => { await 0 })()", "user.js").unwrap();
    assert!(js.take_user_code_ran());
    assert!(!js.take_user_code_ran());
    js.run_jobs().unwrap();
    assert!(js.take_user_code_ran());
}

#[test]
fn memory() {
    let js = Js::new();
    let before = js.heap_size();
    let source = "var big = new ArrayBuffer(8, { maxByteLength: 2 ** 28 }); new Uint8Array(big)[7] = 9;
        big.resize(2 ** 27 + 8); big.resize(16); var out = new Uint8Array(big)[7]";
    assert_eq!(run(js, source), "9");
    assert!(js.heap_size() < before + 100_000);
}

#[test]
#[should_panic(expected = "the runtime has been discarded")]
fn a_discarded_runtime_cannot_be_used() {
    let js = Js::new();
    js.discard();
    run(js, "out = 1");
}

#[test]
fn determinism() {
    let js = Js::new();
    js.update_hooks(|hooks| {
        hooks.now = |_| 1500.7;
        hooks.random = |_| 1 << 63;
        hooks.utc_offset = |_, _| 120;
    });
    assert_eq!(run(js, "out = [Date.now(), new Date().getHours(), Math.random()]"), "1500,2,0.5");
}

#[test]
fn weak_references_clear_only_in_a_collection_after_their_job() {
    let js = Js::new();
    js.make_collectable();
    let source = "var finalized = [], kept = {}, registry = new FinalizationRegistry((held) => finalized.push(held));
        var references = [{}, kept, Symbol(), (() => { const cycle = {}; return (cycle.self = cycle) })()].map((target, index) => {
            registry.register(target, index, target);
            return new WeakRef(target);
        });
        var show = () => references.map((reference) => +!!reference.deref()).join('') + ':' + finalized; void 0";
    js.eval(source, "test.js").unwrap();
    js.collect();
    js.end_job();
    js.run_gc();
    assert_eq!(run(js, "out = show()"), "1111:");
    js.end_job();
    js.freeze_heap();
    js.collect();
    assert_eq!(run(js, "out = show()"), "0100:");
    assert!(js.has_due_finalizers());
    js.run_finalizers().unwrap();
    assert_eq!(run(js, "out = show() + ' ' + registry.unregister(kept)"), "0100:3,2,0 true");
    assert!(!js.has_due_finalizers() && !js.has_finalizable());
}

#[test]
fn resource_limits() {
    let source = "var out = [125000, 126000].map((count) => {
        try { return ((...all) => all.length)(...Array(count)) } catch (error) { return error.message } })";
    assert_eq!(out(source), "125000,Maximum call stack size exceeded");

    let js = Js::new();
    js.make_collectable();
    js.set_heap_limit(1 << 20);
    js.update_hooks(|hooks| hooks.heap_limit = |js| js.global().set("isFull", true).unwrap());
    let source = "var isFull = false, buffer = new ArrayBuffer(9e6), list = [];
        for (let i = 0; i < 50; i++) { const garbage = Array(1e4).fill(0); garbage.push(garbage) }
        var out = [isFull];
        while (!isFull && list.length < 1000) list.push(Array(1e4).fill(0));
        out.push(isFull)";
    assert_eq!(run(js, source), "false,true");
}

#[test]
fn date_parse() {
    let source = "out = ['2024-03-05t09:07:03z', 'Tue, 05-Mar-24 9:07 PM EST', 'item 1', 'item1', '5 March 2024 CET', '2024-3-5 1:2:3.4 +1']
        .map((text) => new Date(text).toJSON())";
    assert_eq!(
        out(source),
        "2024-03-05T09:07:03.000Z,2024-03-06T02:07:00.000Z,2001-01-01T00:00:00.000Z,,,2024-03-05T00:02:03.400Z"
    );
}

#[test]
fn json() {
    let source = r#"out = JSON.stringify(JSON.parse('{"a":[1,-0,1e3,12345678901,"\\n",""],"b":{},"2":null}'), null, 1)"#;
    assert_eq!(
        out(source).replace('\n', "|"),
        r#"{| "2": null,| "a": [|  1,|  0,|  1000,|  12345678901,|  "\n",|  ""| ],| "b": {}|}"#
    );
    let source = "const list = [{}]; list[0].k = list; try { JSON.stringify(list) } catch (error) { out = error.message }";
    assert_eq!(
        out(source),
        "Converting circular structure to JSON
    --> starting at object with constructor 'Array'
    |     index 0 -> object with constructor 'Object'
    --- property 'k' closes the circle"
    );
}

#[test]
fn stored_bytecode() {
    thread_local!(static STORED: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) });
    let cache = CodeCache {
        is_wanted: |file, _| file == "a.mjs",
        load: |_| STORED.with_borrow(|stored| stored.first().cloned()),
        store: |_, bytecode| STORED.with_borrow_mut(|stored| stored.push(bytecode.to_vec())),
    };
    let source = "import 'data' with { type: 'json' }; class A { m() { return () => 'é' } }
        globalThis.out = [A, new A().m(), Object.isFrozen(((strings) => strings)`a`), import.meta.script]";
    for script in [1, 2] {
        let js = Js::new();
        js.update_hooks(|hooks| {
            hooks.code_cache = Some(cache);
            hooks.import_meta = |js, script| js.object().with("script", script);
        });
        let module = js.compile_module(source, Origin { script, ..Origin::from("a.mjs") }).unwrap();
        assert_eq!(module.requests()[0].attributes.get("type").unwrap().to_string().unwrap(), "json");
        module.resolve(vec![js.compile_module("", "data").unwrap()]).unwrap();
        module.instantiate().and_then(|()| module.evaluate()).unwrap();
        assert_eq!(run(js, ""), format!("class A {{ m() {{ return () => 'é' }} }},() => 'é',true,{script}"));
        assert_eq!(STORED.with_borrow(Vec::len), 1, "the second runtime reads what the first stored");
    }
}

#[test]
fn private_symbols() {
    let js = Js::new();
    js.global().set("key", js.private_symbol("key")).unwrap();
    let source = "'use strict'; const fail = () => { throw new Error('trap') };
        const proxy = new Proxy({}, { get: fail, set: fail, has: fail }), frozen = Object.freeze({});
        proxy[key] = 1; frozen[key] = 2;
        var out = [proxy[key], frozen[key], key in Object.create(frozen), Reflect.ownKeys(frozen).length]";
    assert_eq!(run(js, source), "1,2,false,0");
}

#[test]
fn stack_traces() {
    let source = "class Late extends Error {}
class A { constructor() { [1].map(() => A.make()) } static make() { globalThis.error = new Late('early') } }
new A(); error.message = 'late'; out = error.stack + Reflect.ownKeys(error)";
    let expected = "Error: late
    at A.make (test.js:2:88)
    at test.js:2:43
    at Array.map (<anonymous>)
    at new A (test.js:2:31)
    at test.js:3:1stack,message";
    assert_eq!(out(source), expected);

    let js = Js::new();
    let names =
        js.eval("(_, error, sites) => sites.map((site) => site.getFunctionName())", "test.js").unwrap();
    js.set_prepare_stack_trace(&names);
    let source = "function inner(o) { Error.captureStackTrace(o, inner); return o.stack }
        function outer() { return inner({}) } out = outer()";
    assert_eq!(run(js, source), "outer,");
}

#[test]
fn positions() {
    let js = Js::new();
    let body = js.compile_function("o\n  .method(\n1,\n  o);", "body.js", &["o"]).unwrap();
    let place = |call: &Call| call.ok(call.js.global().set("out", format!("{:?}", call.js.stack()))?);
    body.call((), (js.functions(&[("method", place)]).unwrap(),)).unwrap();
    assert_eq!(run(js, ""), r#"[Frame { function: "", file: "body.js", line: 2, column: 4 }]"#);
}

#[test]
fn the_step_limit_knows_the_loop_and_cannot_be_caught() {
    let js = Js::new();
    js.set_step_limit(50_000);
    js.update_hooks(|hooks| {
        hooks.step_limit = |js| js.state::<RefCell<Vec<u32>>>().borrow_mut().push(js.stack()[0].line)
    });
    assert!(js.eval("new Promise(() => {\ntry {\nfor (;;);\n} catch {} }); for (;;);", "loop.js").is_err());
    assert_eq!(js.state::<RefCell<Vec<u32>>>().borrow()[0], 3);
}

#[test]
fn job_causes() {
    type Log = RefCell<Vec<String>>;
    let js = Js::new();
    js.set_tracer(Some(Tracer {
        registered: |js, kind| js.stack()[0].line * 10 + u32::from(kind == JobKind::Await),
        job_starts: |js, tag| js.state::<Log>().borrow_mut().push(format!("{tag} {:?}", js.continuation())),
        job_queued: |_, _| (),
        entered: |_, _, _| (),
    }));
    js.set_continuation(&js.value("registered"));
    js.eval(
        "var go, p = new Promise((r) => go = r);\np.then(() => {});\n(async () => {\nawait p })()",
        "t.js",
    )
    .unwrap();
    js.set_continuation(&js.value("resolved"));
    run(js, "go()");
    assert_eq!(*js.state::<Log>().borrow(), ["20 registered", "41 registered"]);
    js.state::<Log>().borrow_mut().clear();
    run(js, "var lazy = { then(go) { go() } };\n(async () => {\nawait lazy;\nreturn lazy })()");
    assert_eq!(*js.state::<Log>().borrow(), ["30 resolved", "31 resolved", "40 resolved"]);
}

#[test]
fn native_source() {
    assert_eq!(out("out = Math.max.toString()"), "function max() { [native code] }");
}

#[test]
fn modules() {
    let js = Js::new();
    js.update_hooks(|hooks| hooks.import_meta = |js, script| Ok(js.value(script)));
    let origin = Origin { script: 7, ..Origin::from("main.mjs") };
    let main = js.compile_module("import { a } from 'x'; globalThis.out = [a, import.meta]", origin).unwrap();
    let dependency = js.compile_module("export const a = await 5", "x.mjs").unwrap();
    assert!(main.instantiate().is_err() && js.catch_text().contains("is not linked"));
    main.resolve(vec![dependency.clone()]).unwrap();
    main.instantiate().unwrap();
    main.evaluate().unwrap();
    assert_eq!(run(js, ""), "5,7");

    let late = js.compile_module("import 'main'; globalThis.out = 'late'", "late.mjs").unwrap();
    late.resolve(vec![main]).unwrap();
    late.instantiate().and_then(|()| late.evaluate()).unwrap();
    assert_eq!(run(js, ""), "late");

    let wrong = js.compile_module("import { b } from 'x'", "wrong.mjs").unwrap();
    wrong.resolve(vec![dependency]).unwrap();
    assert!(wrong.instantiate().is_err());
    assert_eq!(js.catch_text(), "SyntaxError: The requested module 'x' does not provide an export named 'b'");
}

#[test]
fn proxy_global() {
    let js = Js::new();
    let handler = "({ has: (t, k) => k == 'given' || k in t, get: (t, k) => k == 'given' ? 1 : t[k] })";
    js.intercept_global(&js.eval(handler, "handler.js").unwrap()).unwrap();
    assert_eq!(
        run(js, "var out = [given]; try { missing } catch (e) { out.push(e.name) }"),
        "1,ReferenceError"
    );
}

/// Runs the body of an async function whose `log(x)` records `x` and the number of microtask rounds so far.
fn ticks(body: &str) -> String {
    out(&format!(
        "var out = [], round = 0; const log = (x) => out.push(x + '@' + round);
        (async () => {{ while (round < 20) {{ await 0; round++ }} }})(); (async () => {{ {body} }})()"
    ))
}

#[test]
fn async_generators() {
    let queued =
        "const g = (async function* () {})(); g.return(); g.next(); g.next().then((r) => log(r.done))";
    assert_eq!(ticks(queued), "true@2");
    let delegated =
        "const g = (async function* () { yield* [1] })(); g.next(); await g.return(); log('done')";
    assert_eq!(ticks(delegated), "done@5");
}

#[test]
fn for_await() {
    let body = "const g = (async function* () { try { yield } finally { log('closed') } })();
        try { for await (const _ of g) throw 1 } catch { log('caught') }";
    assert_eq!(ticks(body), "closed@3,caught@4");
    let next = "const it = { next: () => Promise.reject(), return() { log('closed') } };
        try { for await (const _ of { [Symbol.asyncIterator]: () => it }); } catch { log('caught') }";
    assert_eq!(ticks(next), "caught@1");
}

#[test]
fn await_using() {
    assert_eq!(ticks("{ await using a = null, b = null } log('after')"), "after@1");
}

#[test]
fn sort() {
    let calls = "out = []; [5, 1, 4, 2, 3].sort((a, b) => (out.push(`${a}${b}`), a - b))";
    assert_eq!(out(calls), "15,41,45,41,24,21,34,32");
    let stable = "const rows = Array.from({ length: 5000 }, (_, i) => [(i * 7919) % 97, i]).sort((a, b) => a[0] - b[0]);
        out = new Set(rows).size + ' ' + rows.every((r, i) => !i || (r[0] - rows[i - 1][0] || r[1] - rows[i - 1][1]) > 0)";
    assert_eq!(out(stable), "5000 true");
    // A digest of the calls, over inputs that gallop in both directions, and with an inconsistent comparator.
    let long = "var out = 0, seed = 1; const random = (n) => (seed = seed * 48271 % 2147483647) % n;
        for (let round = 0; round < 40; round++) {
            const period = 1 + random(300), items = Array.from({ length: random(1500) }, (_, i) => round % 2 ? i % period : random(period));
            items.sort((a, b) => (out = (out * 31 + a * 7 + b) | 0, round % 5 ? a - b : random(3) - 1));
        }";
    assert_eq!(out(long), "608446122");
}

#[test]
fn sort_in_place() {
    let source = "var out = []; new Uint8Array([3, 1, 4, 1, 5]).sort((a, b) => (out.push(`${a}${b}`), a - b));
        Object.freeze([1]).sort(); try { Object.freeze([1, 2]).sort() } catch (error) { out.push(error.name) }";
    assert_eq!(out(source), "31,15,41,45,11,31,34,TypeError");
}

#[test]
fn proxy_accessors() {
    let source = "const proxy = new Proxy({ get a() {} }, { getOwnPropertyDescriptor: Reflect.getOwnPropertyDescriptor });
        var out = Object.keys(Object.getOwnPropertyDescriptor(proxy, 'a'))";
    assert_eq!(out(source), "get,set,enumerable,configurable");
}

#[test]
fn a_new_context_costs_steps() {
    let js = Js::new();
    let before = js.steps();
    js.new_context();
    assert_eq!(js.steps() - before, 10_000);
}

#[test]
fn regexp_statics() {
    let source =
        "/(b)(x)?(c)/.test('abcd'); /z/.test(''); out = ['$1', '$2', '$+', '$`', '$&'].map((k) => RegExp[k])";
    assert_eq!(out(source), "b,,c,a,bc");
}

#[test]
fn wording() {
    for (source, message) in [
        ("null.x", "Cannot read properties of null (reading 'x')"),
        ("var o = { a: {} }; o.a.b(o ? 1 : 2)", "o.a.b is not a function"),
        ("(() => { var a = 1, b = 2; a(b) })()", "a is not a function"),
        ("((x, y) => { var a = {}, b = 'k'; a[b]() })()", "a[b] is not a function"),
        ("var n = 5; for (const x of n);", "n is not iterable"),
        ("var u; var { a } = u", "Cannot destructure property 'a' of 'u' as it is undefined."),
        ("(() => { let x = 5; const [a] = x })()", "x is not iterable"),
        (
            "Object.keys(new Proxy([], { ownKeys: () => [] }))",
            "'ownKeys' on proxy: trap result did not include 'length'",
        ),
        ("const c = 1; c = 2", "Assignment to constant variable."),
        (
            "'use strict'; Object.freeze({ a: 1 }).a = 2",
            "Cannot assign to read only property 'a' of object '#<Object>'",
        ),
        (
            "JSON.parse('<html>a long page of text</html>')",
            r#"Unexpected token '<', "<html>a lo"... is not valid JSON"#,
        ),
        (
            "JSON.parse('[1 2]')",
            "Expected ',' or ']' after array element in JSON at position 3 (line 1 column 4)",
        ),
        (
            r"JSON.parse('1\r\r\n\n 2')",
            "Unexpected non-whitespace character after JSON at position 6 (line 4 column 2)",
        ),
        (r#"JSON.parse('"\\€"')"#, r#"Unexpected token '€', ""\€"" is not valid JSON"#),
        ("let q; let q", "Identifier 'q' has already been declared"),
        ("f(", "Unexpected end of input"),
    ] {
        let js = Js::new();
        assert!(js.eval(source, "test.js").is_err());
        assert_eq!(js.catch().get("message").unwrap().to_string().unwrap(), message);
    }
}

#[test]
fn borrowed_buffers() {
    let js = Js::new();
    let host = WasmHost { fuel: 0, out_of_fuel: |js| js.throw(()), refuse: Js::throw_type_error };
    js.add_webassembly(&js.global(), host).unwrap();
    let source = "const { buffer } = new Memory({ initial: 1 }); try { buffer.transfer() } catch (e) { out = [e.name, buffer.detached] }";
    assert_eq!(run(js, source), "TypeError,false");
}

#[test]
fn frozen_heap() {
    let js = Js::new();
    run(js, "var old = { gone: new Array(50000).fill(0), shared: { a: 1 } }, twin = { a: 2 }");
    js.freeze_heap();
    let frozen = js.heap_size();
    run(js, "delete old.gone; old.shared.b = 3; old.young = { a: [4] }; old.young.self = old.young");
    run(js, "for (let i = 0; i < 2000; i++) { const cycle = { old }; cycle.self = cycle }");
    js.run_gc();
    assert!((frozen..frozen + 20_000).contains(&js.heap_size()));
    assert_eq!(run(js, "out = [Object.keys(old.shared), Object.keys(twin), old.young.self.a]"), "a,b,a,4");
}

#[test]
fn lazy_properties() {
    let js = Js::new();
    let getter = js.lazy_getter(|call| call.ok(call.this().define("late", 7, Attributes::PLAIN)?));
    js.global().define_accessor("late", getter, (), Attributes::PLAIN).unwrap();
    assert_eq!(
        run(js, "out = Object.values(Object.getOwnPropertyDescriptor(this, 'late'))"),
        "7,true,true,true"
    );
}

#[test]
fn fast_paths() {
    let source = "const key = Symbol(), child = Object.create({ get [key]() { return 1 }, set [key](v) { out.push(v) } });
        class Odd extends Uint8Array { get length() { return 9 } }
        function f(a) {} const g = () => {}; f.extra = 1;
        var out = [child[key], new Uint8Array(2).length, new Odd(2).length, 0 === false, null === undefined];
        child[key] = 7; out.push(Reflect.ownKeys(f).join('+'), Reflect.ownKeys(g).join('+'), new f().constructor === f)";
    assert_eq!(out(source), "1,2,9,false,false,7,length+name+prototype+extra,length+name,true");
    let source = "const slice = Function.prototype.call.bind(''.slice), n = 1.5, s = 'a';
        out = [slice('abc', 1), typeof n === 'number', typeof n !== 'number', n < 2, NaN >= n, s === 'b', s + 'b' === 'ab']";
    assert_eq!(out(source), "bc,true,false,true,false,false,true");
}

#[test]
fn realms() {
    let js = Js::new();
    js.global()
        .set("other", js.new_context().eval("({ Promise, async make() {} })", "other.js").unwrap())
        .unwrap();
    assert_eq!(
        run(js, "out = [other.make() instanceof other.Promise, other.make() instanceof Promise]"),
        "true,false"
    );
}

#[test]
fn string_ropes() {
    let source = "const half = 'x'.repeat(40000), flat = 'x'.repeat(80000);
        var out = [half + half == flat, flat != half + half, Object(flat) == half + half, half + flat == flat]";
    assert_eq!(out(source), "true,false,true,false");
}

#[test]
fn closed_arrays() {
    let source = "const list = Object.seal([1]); list[5] = 1;
        var out = [list.length, Reflect.defineProperty(list, 1, { value: 1 }), list.length]";
    assert_eq!(out(source), "1,false,1");
}
