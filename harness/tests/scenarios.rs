//! Scenario files, their expectations and their snapshots, through the real binary.

mod support;

use support::{Project, everyorder, repository};

const PROGRAM: &str = r#"
source = """
const fs = require('fs');
console.log('Before');
[1, 2].forEach(() => console.log('twice'));
setTimeout(() => { console.log('late'); fs.writeFileSync('out', 'x'); }, 2000);
require('http').createServer((request, response) => response.end('hi')).listen(80);
"""
stop_at = "5s"
runs = 20
client = [{ port = 80, at = "1s" }]
"#;

#[test]
fn the_shipped_scenarios_pass() {
    everyorder(repository(), &["test", "--ci", "scenarios"]).expect(0, " passed, 0 failed");
}

#[test]
fn each_kind_of_expectation_can_hold_and_can_fail() {
    for (holds, fails, message) in [
        (r#"stdout = "Before\ntwice\ntwice\nlate\n""#, r#"stdout = "Before\n""#, "the output was"),
        (
            r#"order = [["Before", "late"]]"#,
            r#"order = [["late", "Before"]]"#,
            r#""Before" was printed before "late""#,
        ),
        (
            r#"order = [["twice", "twice"]]"#,
            r#"order = [["Before", "absent"]]"#,
            r#""absent" was never printed"#,
        ),
        (
            r#"synchronous = [["Before", "twice"]]"#,
            r#"synchronous = [["Before", "late"]]"#,
            "another callback",
        ),
        (r#"after_script = ["late"]"#, r#"after_script = ["twice"]"#, "while the script ran"),
        (r#"never = ["absent"]"#, r#"never = ["late"]"#, r#""late" was printed"#),
        (r#"once = ["late"]"#, r#"once = ["twice"]"#, "2 times"),
        (r#"times = { late = "2s" }"#, r#"times = { late = "1999ms" }"#, "at 2000 ms, not 1999 ms"),
        ("exit_code = [0, 1]", "exit_code = 3", "the exit code was 0"),
        (r#"files = { out = "x", other = false }"#, r#"files = { out = "y" }"#, r#"out holds "x""#),
        (r#"responses = [{ body = "hi" }]"#, "responses = [{ status = 404 }]", "client 1 got status 200"),
        (
            r#"outcomes = ["Before\ntwice\ntwice\nlate\n"]"#,
            r#"outcomes = ["Before\ntwice\ntwice\nlate\n", "?"]"#,
            "no run printed",
        ),
    ] {
        let scenario = |expectation| format!("{PROGRAM}[expect]\n{expectation}");
        let project = Project::new(&[("holds.toml", &scenario(holds)), ("fails.toml", &scenario(fails))]);
        project.run("explore holds.toml --runs 20").expect(0, "PASS");
        project.run("explore fails.toml --runs 20").expect(1, message);
    }
}

#[test]
fn a_snapshot_that_differs_shows_a_diff_and_only_update_accepts_it() {
    let project = Project::new(&[("scenarios/a/b.toml", PROGRAM)]);
    let (snapshot, pending) = ("snapshots/a__b.snap", project.path("snapshots/a__b.snap.new"));
    project.run("test --ci").expect(1, "there is no snapshot");
    assert!(!project.path("snapshots").exists());
    project.run("test --update").expect(0, "1 passed");
    project.write(snapshot, &project.read(snapshot).replace("> late", "> early"));
    project.run("test --ci").expect(1, "-> early\n+> late");
    assert!(!pending.exists());
    project.run("test").expect(1, "the snapshot differs");
    assert!(insta::Snapshot::from_file(&pending).unwrap().as_text().unwrap().to_string().contains("> late"));
    project.run("test --update").expect(0, "1 passed");
    project.run("test").expect(0, "1 passed");
    assert!(!pending.exists());
}

#[test]
fn many_scenarios_are_reported_in_order_for_any_number_of_jobs() {
    let project = Project::new(&[]);
    for n in 0..8 {
        let source = if n == 3 { "process.exit(1)" } else { "setTimeout(() => {}); setImmediate(() => {})" };
        project.write(&format!("scenarios/{n}.toml"), &format!("source = '{source}'\nruns = {}", 200 >> n));
    }
    let side_by_side = project.run("test --update --jobs 2").expect(1, "7 passed, 1 failed").stdout;
    assert_eq!(side_by_side, project.run("test --jobs 1").stdout);
}

#[test]
fn files_saved_on_windows_work_like_clean_ones() {
    let project = Project::new(&[(
        "one.toml",
        &format!("{PROGRAM}[expect]\nstdout = \"\"\"\nBefore\ntwice\ntwice\nlate\n\"\"\""),
    )]);
    project.run("test one.toml --update").expect(0, "1 passed");
    for (name, mark) in [("one.toml", "\u{feff}"), ("snapshots/one.snap", "")] {
        project.write(name, &format!("{mark}{}", project.read(name).replace('\n', "\r\n")));
    }
    project.run("test one.toml").expect(0, "1 passed");
}

#[test]
fn a_wrong_scenario_names_its_line_and_suggests_a_key() {
    for (text, messages) in [
        ("source = ''\n[expect]\nafter_scirpt = []", ["line 3", "Did you mean `after_script`?"]),
        ("source = ''\nstop_at = 'soon'", ["line 2", "write a time like"]),
        ("args = []", ["bad.toml", "needs `program`"]),
        ("program = 'gone.js'", ["gone.js", "No such file"]),
        ("version = 2\nnew_key = 1", ["version 2", "upgrade"]),
        ("source = ''\n[expect]\norder = [['alone']]", ["expect.order", "two labels"]),
    ] {
        Project::new(&[("bad.toml", text)]).run("run bad.toml").expect(2, messages[0]).expect(2, messages[1]);
    }
}
