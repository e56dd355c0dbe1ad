//! Child processes under a search, and stand-ins for programs that are not simulated.

mod support;

use std::collections::BTreeSet;

use support::{Project, json};

const PRELUDE: &str = "const { execSync, spawn, spawnSync } = require('child_process'), fs = require('fs');
const node = (code) => spawn(process.execPath, ['-e', code]);\n";

fn project(source: &str) -> Project {
    Project::new(&[("main.cjs", &format!("{PRELUDE}{source}"))])
}

fn outputs(source: &str, runs: u32) -> BTreeSet<String> {
    let report = json(&project(source), &format!("explore main.cjs --runs {runs} --jobs 1 --json"));
    let outcomes = report["outcomes"].as_array().unwrap();
    outcomes.iter().map(|outcome| outcome["stdout"].as_str().unwrap().trim_end().into()).collect()
}

fn set<const N: usize>(lines: [&str; N]) -> BTreeSet<String> {
    lines.map(String::from).into()
}

#[test]
fn exit_comes_before_output_only_beside_another_child() {
    let children = |count| {
        format!(
            "let early = false;
            for (let n = 0; n < {count}; n++) {{
              let output = '';
              spawn('echo', ['x']).on('exit', () => {{ early ||= !output }}).stdout.on('data', (data) => {{ output += data }});
            }}
            process.on('exit', () => console.log(early));"
        )
    };
    assert_eq!(outputs(&children(1), 200), set(["false"]));
    assert_eq!(outputs(&children(2), 200), set(["false", "true"]));
}

#[test]
fn two_children_can_both_pass_a_check_but_not_both_make_a_folder() {
    let contest = |take: &str| {
        format!(
            "const codes = [1, 2].map(() => new Promise((done) => node(`{take}`).on('exit', done)));
            Promise.all(codes).then((codes) => console.log(codes.filter((code) => code === 0).length));"
        )
    };
    let checks = "if (fs.existsSync('/tmp/lock')) process.exit(1); fs.writeFileSync('/tmp/lock', '')";
    assert_eq!(outputs(&contest(checks), 60), set(["1", "2"]));
    assert_eq!(outputs(&contest("fs.mkdirSync('/tmp/lock')"), 60), set(["1"]));
}

#[test]
fn a_signal_can_come_before_its_listener_and_the_schedule_replays() {
    let project = project(
        "const child = node(`process.on('SIGTERM', () => process.exit(0)); setInterval(() => {}, 1000)`);
        setTimeout(() => child.kill(), 80);
        child.on('exit', (code) => require('assert').strictEqual(code, 0));",
    );
    let report = json(&project, "explore main.cjs --jobs 1 --json");
    let failure = &report["failures"][0];
    assert!(failure["explanation"].as_str().unwrap().contains("start of node (pid 4243)"), "{failure}");
    project.run(&format!("replay {}", failure["schedule"].as_str().unwrap())).expect(1, "null !== 0");
}

#[test]
fn a_signal_can_end_a_child_between_its_last_output_and_its_exit() {
    for child in ["spawn('echo', ['x'])", "node('console.log()')"] {
        let source = format!(
            "const child = {child}.on('exit', (code, signal) => console.log(code ?? signal));
            child.stdout.on('data', () => child.kill());"
        );
        assert_eq!(outputs(&source, 100), set(["0", "SIGTERM"]), "{child}");
    }
}

#[test]
fn a_child_that_ignores_its_input_can_end_before_that_is_sent() {
    let ending = |program| {
        let source = format!(
            "const {{ error, stdout, status }} = spawnSync('{program}', {{ input: 'x' }});
            console.log(error?.code, stdout.length, status);"
        );
        outputs(&source, 60)
    };
    assert_eq!(ending("echo"), set(["undefined 1 0", "EPIPE 1 0"]));
    assert_eq!(ending("cat"), set(["undefined 1 0"]));
}

#[test]
fn children_that_start_together_do_not_run_in_step() {
    let source = "for (const name of 'ab') node('setTimeout(() => console.log(Date.now() % 1000), 10)').stdout.pipe(process.stdout)";
    project(source).run("run main.cjs").expect(0, "35\n36\n");
}

#[test]
fn a_child_that_has_ended_gives_its_memory_back() {
    let source = "for (let n = 0; n < 60; n++) spawnSync(process.execPath, ['-e', 'globalThis.kept = Buffer.alloc(4e6, 1)']);
        console.log('all ended')";
    project(source).run("run main.cjs --max-memory 100").expect(0, "all ended");
}

#[test]
fn a_trace_names_the_process_of_each_callback() {
    let project = project("spawnSync('node child.cjs && /bin/echo done', { shell: true, stdio: 'inherit' })");
    project.write("child.cjs", "setTimeout(() => console.log('hello'), 5)");
    project
        .run("run main.cjs --trace")
        .expect(0, "in child.cjs (pid 4244)")
        .expect(0, "write in echo (pid 4245)");
}

#[test]
fn a_project_declares_replies_scripts_and_missing_programs() {
    let project = project(
        "const git = () => spawnSync('git', ['push', 'origin']).status;
        console.log(git(), git(), git(), `${execSync('git rev-parse HEAD | tr a-z A-Z; deploy now')}`, spawnSync('docker').error.code);
        if (process.argv[2]) execSync('git gc');",
    );
    project.write("fakes/deploy.cjs", "process.stdout.write(process.argv[2])");
    project.write(
        "everyorder.toml",
        "[stand_in]
        git.replies = [{ args = ['push', '...'], exit_code = 1 }, { args = ['push', '*'] }, { args = ['rev-parse', 'HEAD'], stdout = 'abc' }]
        deploy.script = 'fakes/deploy.cjs'
        docker.missing = true",
    );
    project.run("run main.cjs").expect(0, "1 0 0 ABCnow ENOENT");
    project.run("run main.cjs -- more").expect(125, "[\"gc\"], for which no reply is declared at main.cjs:5");
    project.write("everyorder.toml", "[stand_in.git]");
    project.run("run main.cjs").expect(2, "just one of");
}

#[test]
fn a_scenario_or_an_option_declares_a_stand_in() {
    let project = project("console.log(`${execSync('git status')}`)");
    project.write("s.toml", "program = 'main.cjs'\nstand_in.git.replies = [{ stdout = 'clean', latency = '2s' }]\nexpect.stdout = \"clean\\n\"");
    project.run("explore s.toml --runs 5").expect(0, "PASS");
    project.write("git.sh", "#!/bin/sh\necho \"no $1\"");
    project.run("run main.cjs --stand-in git=git.sh").expect(0, "no status");
    project.run("run main.cjs --stand-in git=gone.sh").expect(2, "gone.sh");
}
