//! The search aims at what callbacks share, goes test by test, and says no more than it has tried.

mod support;

use everyorder::{Report, Search, Target};
use support::{COUNTER, Project, json, with};

fn explore(source: &str, search: Search) -> Report {
    Target::from_source("main.mjs", source).unwrap().explore(&Search { no_shrink: true, ..search }).unwrap()
}

const HEAD: &str =
    "import fs from 'node:fs/promises'; import { setTimeout as sleep } from 'node:timers/promises';\n";

#[test]
fn a_hold_that_one_operation_cannot_bear_is_spread_over_its_causes() {
    let source = format!(
        "{HEAD}let text; fs.readFile('main.mjs').then((read) => (text = read));
        setTimeout(() => text.length, 350);"
    );
    assert_eq!(explore(&source, Search::default()).failures[0].first_run, 2);
}

#[test]
fn a_bug_behind_five_time_outs_is_reached_step_by_step() {
    let source = format!(
        "{HEAD}const isLate = () => Promise.race([fs.stat('.').then(() => false), sleep(90, true)]);
        let strikes = 0;
        while (strikes < 5 && await isLate()) strikes++;
        process.exitCode = Number(strikes === 5);"
    );
    assert_eq!(explore(&source, Search { runs: Some(30), ..Search::default() }).failures.len(), 1);
}

#[test]
fn an_operation_between_two_readings_of_the_clock_is_made_slow() {
    let source = format!(
        "{HEAD}const start = Date.now(); await fs.stat('.'); process.exitCode = Number(Date.now() - start > 90);"
    );
    assert_eq!(explore(&source, Search::default()).failures[0].first_run, 2);
}

#[test]
fn a_search_ends_when_nothing_is_left_unless_it_has_a_budget() {
    let source = format!("{HEAD}for (const name of 'abc') fs.writeFile(`/tmp/${{name}}`, name);");
    let report = explore(&source, Search::default());
    assert!(report.runs < 100 && !report.complete && report.tried.pairs == 0, "{report}");
    assert_eq!(explore(&source, Search { runs: Some(120), ..Search::default() }).runs, 120);
}

const TESTS: &str = "import { test } from 'node:test'; import assert from 'node:assert';
let log = [];
test('adds', () => assert.equal(1 + 1, 2));
test('leaks', async () => { fs.stat('.').then(() => log.push('late')); await sleep(20); });
test('is clean', async () => { log = []; await sleep(20); assert.deepEqual(log, []); });";

#[test]
fn each_test_says_what_was_tried_and_a_leak_is_traced_to_its_line() {
    Project::new(&[("a.test.mjs", &format!("{HEAD}{TESTS}"))])
        .run("test a.test.mjs")
        .expect(1, "ok   a.test.mjs > adds: one order\n")
        .expect(1, " tried both ways\n")
        .expect(1, "FAIL a.test.mjs > is clean")
        .expect(1, "a.test.mjs:5")
        .expect(1, "2 passed, 1 failed\n");
}

#[test]
fn work_that_nothing_waits_for_is_aimed_at_a_much_later_test() {
    let start = "fs.stat('.').then(() => (isReady = true));";
    for first in [start.into(), format!("test('starts', async () => {{ {start} await sleep(5); }});")] {
        let source = format!(
            "import test from 'node:test';
            let isReady = false;
            {first}
            for (let n = 0; n < 6; n++) test(`waits ${{n}}`, () => sleep(15));
            test('needs it', () => {{ if (!isReady) throw new Error('not ready'); }});"
        );
        for seed in 0..4 {
            Project::new(&[("a.test.mjs", &format!("{HEAD}{source}"))])
                .run(&format!("test a.test.mjs --seed {seed}"))
                .expect(1, "FAIL a.test.mjs > needs it, run ");
        }
    }
}

#[test]
fn the_timer_that_is_held_is_the_one_in_the_pair() {
    let source = "import test from 'node:test';
        test('lets time pass', () => sleep(40));
        test('ticks once', (t, done) => {
          const tick = t.mock.fn(), interval = setInterval(tick, 5);
          setTimeout(() => (clearInterval(interval), done(tick.mock.callCount() > 1)), 7);
        });";
    Project::new(&[("a.test.mjs", &format!("{HEAD}{source}"))])
        .run("test a.test.mjs --runs 3")
        .expect(1, "FAIL a.test.mjs > ticks once")
        .expect(1, "just before timer 7 ms");
}

#[test]
fn random_numbers_that_only_a_runner_sees_cost_no_runs() {
    let files = [
        ("node_modules/nanoid/index.js", "module.exports = () => Math.random();"),
        ("node_modules/mocha/index.js", "module.exports = () => require('nanoid')();"),
        ("runner.cjs", "require('mocha')();"),
        ("program.cjs", "require('nanoid')();"),
    ];
    let runs =
        |file| json(&Project::new(&files), &format!("explore {file} --json"))["runs"].as_u64().unwrap();
    assert!(runs("runner.cjs") == 1 && runs("program.cjs") > 1);
}

#[test]
fn a_test_that_got_no_other_order_has_not_passed() {
    let project = Project::new(&[("a.test.mjs", &format!("{HEAD}{TESTS}"))]);
    project
        .run("test a.test.mjs --time 0s --junit junit.xml")
        .expect(0, "not searched a.test.mjs > leaks\n")
        .expect(0, "1 passed, 0 failed, 2 not searched\n");
    assert_eq!(project.read("junit.xml").matches("<skipped").count(), 2);
}

#[test]
fn each_test_has_the_whole_delay_budget() {
    let tests = "import { test } from 'node:test';
        for (const name of 'abc') test(name, async () => {
          let isDone = false; fs.stat('.').then(() => (isDone = true));
          await sleep(80); if (!isDone) throw new Error('late'); });";
    Project::new(&[("a.test.mjs", &format!("{HEAD}{tests}"))])
        .run("test a.test.mjs --delay-budget 100ms")
        .expect(1, "0 passed, 3 failed");
}

#[test]
fn a_fault_point_counts_as_tried_only_in_all_its_ways() {
    let project = with("import fs from 'node:fs'; try { fs.writeFileSync('/tmp/a', 'some text'); } catch {}");
    let [some, all] = ["--runs 4", "--seed 0"]
        .map(|options| json(&project, &format!("explore main.mjs --faults disk --json {options}")));
    assert!(some["fault_ways_tried"].as_u64() < some["fault_ways"].as_u64(), "{some}");
    assert!(some["fault_points_tried"].as_u64() < some["fault_points"].as_u64(), "{some}");
    assert_eq!(
        (&all["fault_ways_tried"], &all["fault_points_tried"]),
        (&all["fault_ways"], &all["fault_points"])
    );
}

#[test]
fn a_pass_names_only_what_the_program_has_touched() {
    assert!(
        !with("console.log(1)").run("explore main.mjs").expect(0, "; complete").stdout.contains("Held fixed")
    );
    with("setTimeout(() => {}, 5)")
        .run("explore main.mjs")
        .expect(0, "Held fixed: delays stay within 100 ms each");
    with("process.exitCode = Number(process.memoryUsage().heapUsed < 0)")
        .run("explore main.mjs")
        .expect(0, "not complete: heap and memory figures");
}

#[test]
fn shards_of_other_code_and_interrupted_shards_do_not_merge_to_a_pass() {
    let project =
        Project::new(&[("main.cjs", "require('./other.cjs')"), ("other.cjs", "setTimeout(() => {})")]);
    let shard = |number| project.run(&format!("explore main.cjs --json --runs 4 --shard {number}/2")).stdout;
    let (first, second) = (shard(1), shard(2));
    project.write("a", &first);
    project.write("b", &second);
    project.run("merge a b").expect(0, "PASS");
    project.write("b", &second.replace("\"is_interrupted\": false", "\"is_interrupted\": true"));
    project.run("merge a b").expect(2, "shard 2/2 was interrupted");
    project.write("other.cjs", "setTimeout(() => 1)");
    project.write("b", &shard(2));
    project.run("merge a b").expect(2, "different searches");
}

#[test]
fn a_report_that_cannot_be_written_is_no_pass() {
    let project = with("");
    let mut explore = support::command(&project.path(""), &["explore", "main.mjs", "--json"]);
    let output = explore.stdout(std::fs::File::create("/dev/full").unwrap()).output().unwrap();
    support::Output::from(output).expect(2, "cannot write to standard output");
}

#[test]
fn an_edit_during_a_search_loses_no_failure() {
    use std::io::BufRead;
    let project = with(COUNTER);
    let mut explore =
        support::command(&project.path(""), &["explore", "main.mjs", "--keep-going", "--runs", "300"]);
    let mut child =
        explore.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped()).spawn().unwrap();
    let mut found = String::new();
    std::io::BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut found).unwrap();
    project.write("main.mjs", "");
    assert!(found.contains("a visit was lost"), "{found}");
    support::Output::from(child.wait_with_output().unwrap()).expect(1, "It takes ");
}

#[test]
fn a_forgotten_interval_is_told_from_one_that_a_timer_will_stop() {
    let interval = "const interval = setInterval(() => {}, 1000);";
    let run = |source: &str| with(source).run("run main.mjs --max-steps 6000000");
    // The step limit alone would let it tick over 30,000 times.
    let counted = "let ticks = 0; setInterval(() => ++ticks === 10000 && process.exit(), 1000);";
    run(counted).expect(1, "has not ended");
    run(&format!("{interval} setTimeout(() => clearInterval(interval), 6e6);")).expect(0, "");
}
