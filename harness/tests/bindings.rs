//! What the bindings do, seen through the binary.

#[path = "support/programs.rs"]
mod programs;

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;

fn command(folder: &Path, file: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_everyorder"));
    command.args(["run", file]).current_dir(folder);
    command
}

fn project(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

/// The exit status and standard error of a run of the first file.
fn run_files(files: &[(&str, &str)], options: &[&str]) -> (Option<i32>, String) {
    let folder = project(files);
    let output = command(folder.path(), files[0].0).args(options).output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

fn run_source(source: &str) -> (Option<i32>, String) {
    run_files(&[("main.cjs", source)], &[])
}

/// A debug build also fails a program after which a static or a thread-local points into the arena.
#[test]
fn every_program_passes_its_own_assertions() {
    programs::assert_all_pass(|name| command(Path::new("."), name));
}

#[test]
fn an_uncaught_error_shows_its_line_and_exits_1() {
    let (status, stderr) = run_source("\n  throw new RangeError('too far');");
    assert_eq!(status, Some(1));
    assert!(
        stderr.contains("main.cjs:2\n  throw new RangeError('too far');\n  ^\n\nRangeError: too far\n"),
        "{stderr}"
    );
    assert!(stderr.ends_with("\n\nNode.js v24.16.0\n"), "{stderr}");
}

#[test]
fn endings_have_the_statuses_that_node_gives() {
    for (source, expected) in [
        ("Promise.reject(1)", 1),
        ("process.on('uncaughtException', () => { throw 2; }); throw 1;", 7),
        ("process._fatalException = undefined; throw 1;", 6),
        ("process.kill(process.pid, 'SIGTERM')", 143),
        ("process.exitCode = 3", 3),
        ("process.on('exit', () => Promise.reject(1))", 1),
        ("process.on('uncaughtException', () => {}).on('exit', () => { throw 1; })", 0),
    ] {
        assert_eq!(run_source(source).0, Some(expected), "{source}");
    }
}

#[test]
fn what_is_not_simulated_stops_the_run_even_inside_try() {
    let (status, stderr) = run_source("try { require('child_process').execSync('git'); } catch {}");
    assert_eq!(status, Some(125));
    assert!(stderr.contains("the program git"), "{stderr}");
}

#[test]
fn the_largest_http_head_follows_nodes_option() {
    let folder = tempfile::tempdir().unwrap();
    let source =
        "const server = require('http').createServer((_, response) => response.end()).listen(0, () =>
        require('http').get({ port: server.address().port, path: '/'.repeat(2000) }, ({ statusCode }) =>
            process.exit(statusCode === 431 ? 0 : 1)));";
    fs::write(folder.path().join("main.cjs"), source).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_everyorder"));
    command.args(["run", "main.cjs", "--node-option=--max-http-header-size=1000"]).current_dir(folder.path());
    assert!(command.status().unwrap().success());
}

#[test]
fn a_native_addon_stops_the_run_only_if_its_error_is_uncaught() {
    let load = "process.dlopen({ exports: {} }, '/project/fast.node');";
    assert_eq!(run_source(&format!("try {{ {load} }} catch {{}}")).0, Some(0));
    let (status, stderr) = run_source(load);
    assert_eq!(status, Some(125));
    assert!(stderr.contains("fast.node"), "{stderr}");
}

#[test]
fn what_node_has_and_the_engine_lacks_stops_the_run() {
    let module = |section| format!("new WebAssembly.Module(Buffer.from('0061736d01000000{section}', 'hex'))");
    for (source, name) in [
        (module("050401030101"), "threads"),
        (module("0104016000000d03010000"), "exceptions"),
        (module("0103015f00"), "gc"),
        (module("0503010401"), "64-bit"),
        ("new WebAssembly.Memory({ initial: 1, maximum: 1, shared: true })".into(), "shared"),
        ("new WebAssembly.Tag({ parameters: [] })".into(), "Tag"),
        (
            "const list = new (require('net').BlockList)(); structuredClone(list).addAddress('::1', 'ipv6')"
                .into(),
            "BlockList",
        ),
    ] {
        let (status, stderr) = run_source(&format!("try {{ {source} }} catch {{}}"));
        assert!(status == Some(125) && stderr.contains(name), "{source}: {stderr}");
    }
}

#[test]
fn an_option_of_node_takes_effect_or_stops_the_run() {
    let status = |option, source| run_files(&[("main.cjs", source)], &[&format!("--node-option={option}")]).0;
    assert_eq!(status("--expose-gc", "gc()"), Some(0));
    assert_eq!(status("--stack-trace-limit=3", "process.exit(Error.stackTraceLimit)"), Some(3));
    assert_eq!(status("--title=seven", "process.exit(process.title.length)"), Some(5));
    assert_eq!(status("--disallow-code-generation-from-strings", "eval('1')"), Some(1));
    assert_eq!(status("--check", "process.exit(3)"), Some(0));
    assert_eq!(status("--watch", ""), Some(125));
    assert_eq!(status("--inspect", ""), Some(125));
}

#[test]
fn deep_typescript_is_an_error_and_no_crash() {
    for (open, close) in [("(", ")"), ("!!!!!!!!", ""), ("x=>", ""), ("`${", "}`")] {
        let source = format!("{}1{}", open.repeat(50_000), close.repeat(50_000));
        let (status, stderr) = run_files(&[("main.cts", &source)], &[]);
        assert!(
            status == Some(1) && stderr.contains("Maximum call stack size exceeded"),
            "{open}: {status:?}"
        );
    }
    let (status, stderr) = run_files(&[("main.cts", &"(".repeat(50_000))], &[]);
    assert!(status == Some(1) && stderr.contains("ERR_INVALID_TYPESCRIPT_SYNTAX"), "{status:?}");
    let (status, stderr) = run_files(&[("main.cts", &"!".repeat(1_000_001))], &[]);
    assert!(status == Some(125) && stderr.contains("at most 1000000 words and signs"), "{stderr}");
}

#[test]
fn only_brackets_in_code_count_towards_the_depth_of_imported_commonjs() {
    let import =
        |text: String| run_files(&[("main.mjs", "import { a } from './a.cjs'"), ("a.cjs", &text)], &[]).0;
    assert_eq!(import(format!("exports.a = '{}'", "(".repeat(3000))), Some(0));
    assert_eq!(import(format!("exports.a = {}1{}", "(')',".repeat(3000), ")".repeat(3000))), Some(125));
}

#[test]
fn a_package_whose_type_is_no_string_is_invalid() {
    let (status, stderr) = run_files(&[("main.js", ""), ("package.json", r#"{ "type": 5 }"#)], &[]);
    assert!(status == Some(1) && stderr.contains("ERR_INVALID_PACKAGE_CONFIG"), "{stderr}");
}

#[test]
fn piped_text_is_standard_input_and_is_awaited_only_by_a_program_that_reads_it() {
    let start = |source| {
        let folder = project(&[("main.cjs", source)]);
        let child = command(folder.path(), "main.cjs").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        (child.unwrap(), folder)
    };
    for source in [
        "process.stdin.pipe(process.stdout)",
        "process.stdout.write(require('fs').readFileSync(0))",
        "require('fs').readFile('/dev/stdin', (_, text) => process.stdout.write(text))",
    ] {
        let (mut child, _folder) = start(source);
        child.stdin.take().unwrap().write_all(b"piped").unwrap();
        assert_eq!(child.wait_with_output().unwrap().stdout, b"piped", "{source}");
    }
    let (mut child, _folder) = start("console.log(process.stdin.isTTY)");
    let _still_open = child.stdin.take();
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_trace_names_a_signal() {
    let source =
        "process.on('SIGUSR2', () => {}); process.kill(process.pid, 'SIGUSR2'); setTimeout(() => {}, 5)";
    let (_, trace) = run_files(&[("main.cjs", source)], &["--trace"]);
    assert!(trace.contains("signal SIGUSR2"), "{trace}");
}
