//! The record of the ordinary run, from which all others are planned.

use std::collections::HashMap;

use everyorder_kernel::{Choice, Chooser, Note, Site, Time, digest};
use everyorder_node::trace::Place;
use everyorder_node::{Remark, TestState, is_test_runner};

use crate::Departure;

/// Of a very long ordinary run, only the start is kept.
const MOST_NOTES: usize = 400_000;

/// Whose code was running at a choice.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Asker {
    /// Node's own, or nobody has looked.
    Node,
    TestRunner,
    /// With a digest of the line.
    Program(u64),
}

impl Asker {
    pub(super) fn at(place: Option<Place>) -> Self {
        let Some(Place { file, line, .. }) = place else { return Self::Node };
        if is_test_runner(&file) { Self::TestRunner } else { Self::Program(digest(&(file, line))) }
    }
}

/// A test begins or ends.
pub(crate) struct TestEvent {
    /// How many choices came before it.
    pub(crate) position: usize,
    pub(crate) name: String,
    pub(crate) state: TestState,
}

/// A departure about the whole run, which would show something at a later point of it.
pub(crate) struct Suggestion {
    /// How many choices came before that point.
    pub(crate) position: usize,
    pub(crate) site: Site,
    pub(crate) departure: Departure,
}

/// What the ordinary run was asked, and told.
#[derive(Default)]
pub(crate) struct Baseline {
    pub(crate) choices: Vec<Choice>,
    /// One for each choice.
    pub(crate) askers: Vec<Asker>,
    /// Each note, with how many choices came before it.
    pub(crate) notes: Vec<(usize, Note)>,
    pub(crate) suggestions: Vec<Suggestion>,
    pub(crate) tests: Vec<TestEvent>,
    /// The position of each test's first end.
    pub(crate) ends: HashMap<String, usize>,
    pub(crate) is_cut_short: bool,
    /// How many choices came before the last package was loaded, not counting those that tests load.
    pub(crate) loaded: usize,
}

impl Baseline {
    pub(super) fn add_choice(&mut self, choice: Choice, asker: Asker) {
        self.choices.push(choice);
        self.askers.push(asker);
    }

    pub(super) fn add_remarks(&mut self, remarks: &[Remark]) {
        for remark in remarks {
            if let Remark::Test { name, state } = remark
                && !name.is_empty()
            {
                if *state != TestState::Began {
                    self.ends.entry(name.clone()).or_insert(self.choices.len());
                }
                self.tests.push(TestEvent {
                    position: self.choices.len(),
                    name: name.clone(),
                    state: state.clone(),
                });
            }
        }
    }

    /// The notes made between the choices `start` and `end`, and those that lead up to the first.
    pub(crate) fn notes_between(&self, start: usize, end: usize) -> &[(usize, Note)] {
        let first = self.notes.partition_point(|&(before, _)| before < start);
        &self.notes[first..self.notes.partition_point(|&(before, _)| before <= end)]
    }

    /// How many choices came before the end of this test.
    pub(crate) fn end_of(&self, test: &str) -> Option<usize> {
        self.ends.get(test).copied()
    }

    /// The tests that end after the choice `position`, up to the first that ends more than `span` later.
    pub(crate) fn tests_within(&self, position: usize, span: Time) -> impl Iterator<Item = &String> {
        let time_at = |position: usize| self.choices.get(position).map_or(Time::NEVER, |choice| choice.now);
        let later = &self.tests[self.tests.partition_point(|event| event.position <= position)..];
        let mut begins = time_at(position);
        let is_near = move |event: &&TestEvent| {
            std::mem::replace(&mut begins, time_at(event.position)) - time_at(position) <= span
        };
        later
            .iter()
            .filter(|event| event.state != TestState::Began)
            .take_while(is_near)
            .map(|event| &event.name)
    }
}

impl Chooser for Baseline {
    fn choose(&mut self, _: &Choice) -> u64 {
        0
    }

    fn observes(&self) -> bool {
        !self.is_cut_short
    }

    fn note(&mut self, note: Note) {
        self.is_cut_short |= self.notes.len() >= MOST_NOTES;
        let position = self.choices.len();
        match note {
            _ if self.is_cut_short => {}
            Note::Aim { op, question, answer, site } => {
                let departure = Departure { op, question, from: 0, times: 1, answer };
                self.suggestions.push(Suggestion { position, site, departure });
            }
            note => self.notes.push((position, note)),
        }
    }
}
