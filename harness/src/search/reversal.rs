//! Works out the holds that would run each pair of a watched run in the other order.

use std::collections::{BTreeSet, HashMap, HashSet};

use everyorder_kernel::{Choice, OpId, Question, Time, digest};
use everyorder_node::access::{LocationKind, LooseChange, Pair, Site, Turn, TurnKind};

use super::aim::{Aim, Until};
use super::lesson::Watched;
use super::scope::Scope;
use crate::{Departure, Runner};

const MOST_PAIRS: usize = 256;
/// A loop can have the same pair thousands of times.
const PAIRS_OF_TWO_SITES: u32 = 12;
/// A hold is spread over at most this many of a callback's causes.
const LONGEST_CHAIN: usize = 32;
/// The loop's clock counts whole milliseconds, so only that much more is sure to pass a timer.
const PAST_A_TIMER: u64 = 1_000;
/// Longer than the readings of the clock that a chain of callbacks makes at one instant.
const PAST_AN_INSTANT: u64 = 100;

impl Watched {
    /// The most promising first.
    pub(super) fn aims(&self, runner: &Runner, scope: &Scope) -> Vec<Aim> {
        let reverser = Reverser::new(self, runner, scope);
        let pairs = self.record.pairs().into_iter().filter(|pair| pair.nth < PAIRS_OF_TWO_SITES);
        let turns = |pair: Pair| [pair.first, pair.second].map(|access| self.record.accesses[access].turn);
        let is_data = |pair: Pair| self.record.accesses[pair.first].location.kind == LocationKind::Data;
        let reversals = pairs.filter_map(|pair| reverser.reverse(turns(pair), pair.sites, is_data(pair)));
        let reversals: Vec<_> = reversals.chain(reverser.joinings()).take(MOST_PAIRS).collect();
        let budget = runner.target.setup.bounds.delay_budget.as_micros();
        let together = reverser.together(&reversals, budget);
        let (mut aims, mut exact, mut places) = (Vec::<Aim>::new(), Vec::new(), HashMap::new());
        for Reversal { well_after, just_after, .. } in reversals {
            // One hold often passes all the accesses of a rival.
            let place = *places.entry(well_after.holds.clone()).or_insert(aims.len());
            match aims.get_mut(place) {
                Some(same) => same.sites.extend(well_after.sites),
                None => aims.push(well_after),
            }
            exact.extend(just_after);
        }
        if self.schedule.0.is_empty() {
            aims.splice(..0, together);
            aims.extend(reverser.slow_before_readings(budget));
        }
        aims.extend(exact);
        aims
    }

    /// The lines of the changes that a run of this scope could hold back into a later test. What a file makes before its
    /// first test is there for all of them.
    pub(super) fn loose_sites(&self, runner: &Runner, scope: &Scope) -> Vec<u64> {
        let reverser = Reverser::new(self, runner, scope);
        let can_leak = |change: &&LooseChange| {
            (change.is_lasting || scope.tests.is_empty())
                && reverser.spread(&[&self.record.turns[change.turn]], 1).is_some()
        };
        let sites: BTreeSet<_> =
            self.record.loose_changes.iter().filter(can_leak).map(|change| change.site.0).collect();
        sites.into_iter().collect()
    }
}

/// The ways to reverse one pair.
struct Reversal {
    /// It puts the first callback after all that happens along with the second.
    well_after: Aim,
    /// It puts the first right after the second.
    just_after: Option<Aim>,
    /// The turn that is to go first.
    second: usize,
}

struct Reverser<'a> {
    run: &'a Watched,
    max_delay: u64,
    /// The place among the run's answers of each operation's delay and lingering.
    places: HashMap<(OpId, Question), usize>,
}

impl<'a> Reverser<'a> {
    fn new(run: &'a Watched, runner: &Runner, scope: &Scope) -> Self {
        // The survey of a test goes on through the next one, whose own operations are not to be held.
        let is_survey = run.schedule.0.is_empty() && !runner.baseline.tests.is_empty();
        let answers =
            run.answers.iter().enumerate().take(if is_survey { scope.end - scope.start } else { usize::MAX });
        let holds = answers.filter(|(_, (choice, _))| {
            matches!(choice.question, Question::Delay | Question::Linger | Question::Stall)
        });
        Self {
            run,
            max_delay: runner.target.setup.bounds.max_delay.as_micros(),
            places: holds.map(|(place, (choice, _))| ((choice.op, choice.question), place)).collect(),
        }
    }

    /// As many reversals in one run as the budget pays for and as do not undo each other. `None` if that is only one.
    fn together(&self, reversals: &[Reversal], mut budget: u64) -> Option<Aim> {
        let record = &self.run.record;
        // The operations that are held, and those that must not be.
        let (mut held, mut hurried) = (HashSet::<OpId>::new(), HashSet::<OpId>::new());
        let (mut holds, mut taken) = (Vec::<Departure>::new(), 0);
        for Reversal { well_after, second, .. } in reversals {
            let causes =
                record.ancestry(*second).take(LONGEST_CHAIN).flat_map(|turn| &record.turns[turn].ops);
            let cost: u64 = well_after.holds.iter().map(|hold| hold.answer).sum();
            let is_free =
                well_after.holds.iter().all(|hold| !held.contains(&hold.op) && !hurried.contains(&hold.op));
            let causes: Vec<_> = causes.collect();
            if is_free && cost <= budget && causes.iter().all(|&op| !held.contains(op)) {
                (budget, taken) = (budget - cost, taken + 1);
                held.extend(well_after.holds.iter().map(|hold| hold.op));
                hurried.extend(causes.into_iter().copied());
                holds.extend(&well_after.holds);
            }
        }
        // Each pair still gets a run of its own, so this one counts for none.
        (taken > 1).then(|| Aim::of_holds(holds))
    }

    /// A program that reads the clock may rely on how long the operations before that took. `None` if there are none.
    fn slow_before_readings(&self, budget: u64) -> Option<Aim> {
        let choices = || self.run.answers.iter().map(|(choice, _)| choice);
        let last = choices().rposition(|choice| choice.question == Question::Drift)?;
        let is_holdable = |choice: &&Choice| {
            choice.question == Question::Delay && self.places.contains_key(&(choice.op, Question::Delay))
        };
        let before = choices()
            .take(last)
            .rev()
            .filter(is_holdable)
            .take((budget / self.max_delay.max(1)).max(1) as usize);
        let holds: Vec<_> = before.map(|choice| Departure::new(choice, self.max_delay)).collect();
        (!holds.is_empty()).then(|| Aim::of_holds(holds))
    }

    /// Two reads of a socket keep their order, but if the first bytes are late, they come in one read with the next.
    fn joinings(&self) -> Vec<Reversal> {
        let turns = &self.run.record.turns;
        let readers: HashMap<_, _> = (0..turns.len())
            .rev()
            .flat_map(|turn| turns[turn].ops.iter().map(move |&op| (op, turn)))
            .collect();
        let (mut latest, mut seen) = (HashMap::new(), HashSet::new());
        let joining = |&(op, socket): &(OpId, u64)| {
            let second = *readers.get(&op)?;
            let first = latest.insert(socket, second).filter(|&first| first < second)?;
            let sites = (turns[first].site, turns[second].site);
            let reversal = self.reverse([first, second], sites, false).filter(|_| seen.insert(sites))?;
            Some(Reversal { just_after: None, ..reversal })
        };
        self.run.sends.iter().filter_map(joining).collect()
    }

    /// `None` if the bounds do not allow it.
    fn reverse(&self, [first, second]: [usize; 2], sites: (Site, Site), is_data: bool) -> Option<Reversal> {
        let record = &self.run.record;
        let (early, late) = (&record.turns[first], &record.turns[second]);
        let gap = late.time.as_micros().saturating_sub(early.time.as_micros());
        let chain = self.own_causes(first, second);
        let aim = |is_exact: bool, holds, until| Aim {
            id: digest(&(early.key, late.key, is_exact)),
            inverse: digest(&(late.key, early.key, is_exact)),
            sites: vec![digest(&(sites.0.min(sites.1), sites.0.max(sites.1)))],
            holds,
            until,
        };
        // A late request would hold up its rival too, if they share a connection. So the program sends it late.
        let on_server = chain.iter().take_while(|turn| is_data && turn.thread == early.thread).count();
        let holds = [&chain[on_server..], &chain]
            .into_iter()
            .find_map(|chain| self.spread(chain, gap + PAST_A_TIMER).or_else(|| self.spread(chain, gap)));
        let well_after = aim(false, holds?, None);
        let held = early.ops.iter().find(|&&op| self.places.contains_key(&(op, Question::Delay)));
        let until = held.zip(late.ops.first()).filter(|(held, awaited)| held != awaited);
        let just_after = until.and_then(|(&held, &awaited)| {
            let holds = if gap < PAST_AN_INSTANT {
                Vec::new()
            } else {
                self.spread(&chain, gap - PAST_AN_INSTANT / 2)?
            };
            Some(aim(true, holds, Some(Until { held, awaited, is_effect: late.kind == TurnKind::Effect })))
        });
        Some(Reversal { well_after, just_after, second })
    }

    /// The turn `first` and its causes, nearest first, as far as they are not causes of `second` too.
    fn own_causes(&self, first: usize, second: usize) -> Vec<&'a Turn> {
        let record = &self.run.record;
        let chain: Vec<_> = record.ancestry(first).take(LONGEST_CHAIN).collect();
        let oldest = chain[chain.len() - 1];
        let shared: HashSet<_> = record.ancestry(second).take_while(|&turn| turn >= oldest).collect();
        chain.into_iter().take_while(|turn| !shared.contains(turn)).map(|turn| &record.turns[turn]).collect()
    }

    /// Holds that add up to `micros`: of the chain's operations, and if those are not enough, of its timers' starts.
    fn spread(&self, chain: &[&Turn], micros: u64) -> Option<Vec<Departure>> {
        let answer =
            |op, question| self.places.get(&(op, question)).map_or(0, |&place| self.run.answers[place].1);
        let (mut holds, mut left, mut seen) = (Vec::new(), micros, HashSet::new());
        let operations = chain.iter().flat_map(|turn| turn.ops.iter().map(move |&op| (op, turn.kind)));
        let operations = operations.filter(|&(op, _)| seen.insert(op)).filter_map(|(op, kind)| {
            // A callback is to be late with the result that it has, so its operation still takes effect on time.
            let lingering = self.places.get(&(op, Question::Linger)).filter(|_| kind == TurnKind::Io);
            let place = *lingering.or(self.places.get(&(op, Question::Delay)))?;
            Some((place, answer(op, Question::Delay) + answer(op, Question::Linger)))
        });
        let timers = chain
            .iter()
            .filter(|turn| turn.kind == TurnKind::Timer)
            .filter_map(|turn| self.start_of_timer(turn));
        for (place, held) in operations.chain(timers.map(|place| (place, self.run.answers[place].1))) {
            let (choice, answer) = self.run.answers[place];
            let more = left.min(self.max_delay.saturating_sub(held));
            holds.extend((more > 0).then(|| Departure::new(&choice, answer + more)));
            left -= more;
            if left == 0 {
                return Some(holds).filter(|holds| !holds.is_empty());
            }
        }
        None
    }

    /// The place among the answers of the stall just before a timer was set.
    fn start_of_timer(&self, turn: &Turn) -> Option<usize> {
        let cause = turn.cause.map(|cause| &self.run.record.turns[cause]);
        let (set_at, earliest) =
            cause.map_or((Time::ZERO, 0), |cause| (cause.time, cause.choices.saturating_sub(1)));
        let delay = turn.delay?;
        let due = (set_at + delay).floor()..=turn.time;
        let later = self.run.deadlines.partition_point(|timer| timer.stall < earliest);
        let mut timers = self.run.deadlines[later..].iter().take(LONGEST_CHAIN);
        let place =
            timers.find(|timer| timer.delay_millis == delay.as_millis() && due.contains(&timer.at))?.stall;
        self.places.contains_key(&(self.run.answers[place].0.op, Question::Stall)).then_some(place)
    }
}
