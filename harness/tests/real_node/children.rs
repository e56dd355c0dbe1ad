//! Generated programs with children, pipes and signals. Processes run side by side, so no search of them is
//! complete; a long one stands for the whole set.

use std::collections::BTreeSet;

use everyorder::{Search, Target};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::{PATIENCE, number, orders_on_node};

const RUNS: u64 = 400;
/// For a program that has shown an order on Node which the first search missed.
const MORE_RUNS: u64 = 10_000;

/// The output lists the chosen events in their order, each the first time that it happens.
const PRELUDE: &str = "const { spawn } = require('child_process'), seen = new Set();
const say = (name) => (...values) => seen.add([name, ...values].join(':').trim());
const start = (line) => spawn('/bin/sh', ['-c', line], { env: { ...process.env, PATH: '/bin', DISTURB_CHILD: '1' } });
process.on('exit', () => console.log(...seen));
";

const COMMANDS: &[&str] =
    &["echo a", "echo a; exit 3", "exec cat", "echo a | cat", "echo a; kill -9 $$", "echo a &"];
/// `$` is the child. Each command ends by itself once its input does.
const ACTIONS: &[&str] =
    &["$.stdin.end()", "$.kill()", "$.stdout.once('data', () => $.kill('SIGKILL')); $.stdin.end()"];
const EVENTS: &[&str] = &[
    "$.on('exit', say('$exit'))",
    "$.stdout.on('data', say('$data'))",
    "$.stdout.resume().on('end', say('$end'))",
];

/// One child of which two events are watched, or two with one each.
fn programs() -> impl Strategy<Value = String> {
    let child = |name: &'static str, events| {
        let parts = (
            prop::sample::select(COMMANDS),
            prop::sample::select(ACTIONS),
            prop::sample::subsequence(EVENTS, events),
        );
        parts.prop_map(move |(command, action, events)| {
            format!(
                "const {name} = start('{command}'); {};\n",
                [events.join("; "), action.into()].join("; ").replace('$', name)
            )
        })
    };
    let pair = (child("a", 1), child("b", 1)).prop_map(|(first, second)| first + &second);
    prop_oneof![child("a", 2), pair].prop_map(|calls| format!("{PRELUDE}{calls}"))
}

fn our_orders(source: &str, runs: u64) -> BTreeSet<String> {
    let search = Search { runs: Some(runs), keep_going: true, ..Search::default() };
    let report = Target::from_source("main.cjs", source).unwrap().explore(&search).unwrap();
    report.assert_passed();
    report.outcomes.into_iter().map(|outcome| outcome.stdout).collect()
}

fn assert_all_are_ours(source: &str, theirs: &BTreeSet<String>, ours: &BTreeSet<String>) {
    if !theirs.is_subset(ours) {
        let ours = our_orders(source, MORE_RUNS);
        assert!(theirs.is_subset(&ours), "{}gave {:?}", &source[PRELUDE.len()..], theirs.difference(&ours));
    }
}

fn programs_with_our_orders() -> impl Iterator<Item = (String, BTreeSet<String>)> {
    let (programs, mut seeded) = (programs(), TestRunner::deterministic());
    std::iter::repeat_with(move || programs.new_tree(&mut seeded).unwrap().current()).map(|source| {
        let ours = our_orders(&source, RUNS);
        (source, ours)
    })
}

#[test]
fn every_order_of_children_seen_on_real_node_is_one_of_ours() {
    let (count, tries) = (number("EVERYORDER_PROGRAMS", 8), number("EVERYORDER_TRIES", 4));
    for (place, (source, ours)) in programs_with_our_orders().take(count).enumerate() {
        let theirs = orders_on_node(&source, place * tries..(place + 1) * tries, &ours);
        assert_all_are_ours(&source, &theirs, &ours);
    }
}

/// Among many orders some are too rare to wait for, so this takes programs that have few.
#[test]
fn every_order_of_children_of_ours_is_seen_on_real_node() {
    let (count, mut outcomes) = (number("EVERYORDER_PROGRAMS", 3), 0);
    for (source, ours) in
        programs_with_our_orders().filter(|(_, ours)| (2..=3).contains(&ours.len())).take(count)
    {
        let theirs = orders_on_node(&source, 0..PATIENCE, &ours);
        assert!(ours.is_subset(&theirs), "{}lacks {:?}", &source[PRELUDE.len()..], ours.difference(&theirs));
        assert_all_are_ours(&source, &theirs, &ours);
        outcomes += ours.len();
    }
    println!("{count} programs, with {outcomes} outcomes");
}
