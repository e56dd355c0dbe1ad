//! A program that would never stop, or never stop growing, is ended with the limit, the line and the flag.

mod support;

use support::Project;

const LIMITS: &str = "--max-steps 2000000 --max-memory 100 --max-output 1";
/// If the `stat` is late, a native call does not return.
const STUCK_IF_LATE: &str = "
    let turns = 0;
    (function turn() { if (turns++ < 3) setImmediate(turn); })();
    require('fs').stat('.', () => turns === 4 && require('crypto').pbkdf2Sync('', '', 2e9, 64, 'sha512'));";

fn explore(source: &str) -> support::Output {
    Project::new(&[("main.cjs", &format!("const fs = require('fs'), all = [];\n{source}"))])
        .run(&format!("explore main.cjs {LIMITS}"))
}

#[test]
fn endless_computation_hits_the_step_limit() {
    for source in [
        "for (;;);",
        "try { for (;;); } finally { for (;;); }",
        "/(a+)+$/.test('a'.repeat(50) + 'b');",
        "new Promise(() => { for (;;); });",
    ] {
        explore(source).expect(1, "ran past 2000000 steps at main.cjs:2 (--max-steps");
    }
}

#[test]
fn endless_recursion_is_nodes_own_range_error() {
    explore("(function again() { again(); })();")
        .expect(1, "RangeError: Maximum call stack size exceeded at main.cjs:2");
}

#[test]
fn endless_allocation_and_a_full_disk_hit_the_memory_limit() {
    for source in [
        "for (;;) all.push(new Array(1000).fill(0));",
        "for (let n = 0; ; n++) fs.writeFileSync(`f${n}`, Buffer.alloc(1e6));",
    ] {
        explore(source).expect(1, "used over 100 MiB at main.cjs:2 (--max-memory");
    }
}

#[test]
fn what_has_ended_gives_its_memory_back() {
    for source in [
        "for (let n = 0; n < 2000; n++) for (const list = []; list.length < 5000; ) list.push(0);",
        "for (let n = 0; n < 200; n++) fs.writeFileSync('new', Buffer.alloc(1e6)), fs.renameSync('new', 'old');",
        "for (let n = 0; n < 1000; n++) zlib.gunzipSync(zlib.gzipSync('text'));",
        "for (let n = 0; n < 200; n++) zlib.brotliDecompressSync(zlib.brotliCompressSync('text'));",
        "for (let n = 0; n < 200; n++) zlib.zstdDecompressSync(zlib.zstdCompressSync('text'));",
        "for (let n = 0; n < 40; n++) await once(new Worker('this.kept = Buffer.alloc(4e6, 1)', { eval: true }), 'exit');",
        "for (let n = 0; n < 40; n++) await new Worker('', { eval: true }).terminate();",
    ] {
        let imports = "import fs from 'fs'; import zlib from 'zlib'; import { once } from 'events'; import { Worker } from 'worker_threads';";
        Project::new(&[("main.mjs", &format!("{imports}\n{source}\nconsole.log('all ended')"))])
            .run("run main.mjs --max-memory 100")
            .expect(0, "all ended");
    }
}

#[test]
fn endless_output_hits_the_output_limit() {
    explore("for (;;) console.error('x'.repeat(1e4));")
        .expect(1, "printed over 1 MiB at main.cjs:2 (--max-output");
}

#[test]
fn a_native_call_that_does_not_return_gives_no_verdict() {
    let project = Project::new(&[("main.cjs", "require('crypto').pbkdf2Sync('', '', 2e9, 64, 'sha512');")]);
    project.run("run main.cjs --max-seconds 1").expect(125, "no verdict (--max-seconds");
}

#[test]
fn a_run_that_takes_its_job_down_is_lost_alone_and_leaves_its_schedule() {
    let project = Project::new(&[("main.cjs", STUCK_IF_LATE)]);
    let output = project
        .run("explore main.cjs --runs 3 --jobs 1 --json --max-seconds 1")
        .expect(125, "run 2 was lost");
    let report: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!((&report["runs"], &report["pruned"]), (&1.into(), &0.into()), "it went on to lose run 3 too");
    let schedule = output.stderr.split_once("its schedule is ").unwrap().1.split_once(')').unwrap().0;
    project.run(&format!("replay {schedule}")).expect(125, "--max-seconds");
}

#[test]
fn a_failure_is_still_reported_when_its_job_is_lost() {
    Project::new(&[("main.cjs", &format!("{STUCK_IF_LATE}process.exitCode = 3;"))])
        .run("explore main.cjs --exhaustive --keep-going --max-seconds 1")
        .expect(1, "exit code 3")
        .expect(1, "was lost");
}
