//! Which stalls make timers fall due in another order.
//!
//! Trying every length of every stall would never end. But the loop only ever compares deadlines, and
//! each deadline is some reading of the clock plus a constant. So a run's comparisons are difference
//! constraints on its readings; turning one round and solving gives the stalls for a new order.
//! All times here are whole milliseconds, as on the loop's clock.

use std::collections::VecDeque;
use std::mem::replace;

use everyorder_kernel::Bounds;

/// A reading of the clock, by number, plus a constant. Reading 0 is the start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Moment {
    pub(super) reading: usize,
    pub(super) offset: i64,
}

/// A point at which the clock can jump.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reading {
    /// The time that had gone by on its own since the reading before.
    pub(super) gap: i64,
    /// The deadline that the loop waited for. Any other reading can be stalled.
    pub(super) awaited: Option<Moment>,
}

/// `later` is at least `by` after `earlier`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Constraint {
    pub(super) earlier: Moment,
    pub(super) later: Moment,
    pub(super) by: i64,
}

impl Moment {
    pub(super) fn at(self, times: &[i64]) -> i64 {
        times[self.reading] + self.offset
    }
}

/// The earliest times that meet some constraints. A depth-first search adds and withdraws them at the end, so
/// only what each one changes is worked out.
pub(super) struct Solver {
    max_delay: i64,
    budget: i64,
    readings: Vec<Solved>,
    times: Vec<i64>,
    log: Vec<Change>,
}

struct Solved {
    reading: Reading,
    /// Its time if nothing is stalled.
    unstalled: i64,
    /// The constraints in which it is the earlier.
    holds_back: Vec<Constraint>,
}

enum Change {
    AddedReading,
    AddedConstraint { earlier: usize },
    Raised { reading: usize, from: i64 },
}

impl Reading {
    /// Its time, given those of the readings before it, if it is not stalled itself.
    fn natural(self, index: usize, time_of: impl Fn(usize) -> i64) -> i64 {
        let deadline = self.awaited.map_or(0, |deadline| time_of(deadline.reading) + deadline.offset);
        (time_of(index - 1) + self.gap).max(deadline)
    }
}

impl Solver {
    pub(super) fn new(bounds: Bounds) -> Self {
        let start =
            Solved { reading: Reading { gap: 0, awaited: None }, unstalled: 0, holds_back: Vec::new() };
        Self {
            max_delay: bounds.max_delay.as_millis() as i64,
            budget: bounds.delay_budget.as_millis() as i64,
            readings: vec![start],
            times: vec![0],
            log: Vec::new(),
        }
    }

    pub(super) fn mark(&self) -> usize {
        self.log.len()
    }

    /// Withdraws all that was added since `mark`. An addition that has failed must be withdrawn before the next.
    pub(super) fn undo(&mut self, mark: usize) {
        for change in self.log.drain(mark..).rev() {
            match change {
                Change::AddedReading => drop((self.readings.pop(), self.times.pop())),
                Change::AddedConstraint { earlier } => _ = self.readings[earlier].holds_back.pop(),
                Change::Raised { reading, from } => self.times[reading] = from,
            }
        }
    }

    /// Returns whether all constraints can still be met.
    pub(super) fn add_reading(&mut self, reading: Reading) -> bool {
        let index = self.readings.len();
        let unstalled = reading.natural(index, |other| self.readings[other].unstalled);
        self.readings.push(Solved { reading, unstalled, holds_back: Vec::new() });
        self.times.push(unstalled);
        self.log.push(Change::AddedReading);
        let [earlier, later] = [index - 1, index].map(|reading| Moment { reading, offset: 0 });
        self.require(Constraint { earlier, later, by: reading.gap })
            && self.require(match reading.awaited {
                Some(deadline) => Constraint { earlier: deadline, later, by: 0 },
                None => Constraint { earlier: later, later: earlier, by: -reading.gap - self.max_delay },
            })
    }

    /// Returns whether all constraints can still be met.
    pub(super) fn require(&mut self, new: Constraint) -> bool {
        self.readings[new.earlier.reading].holds_back.push(new);
        self.log.push(Change::AddedConstraint { earlier: new.earlier.reading });
        let mut unchecked = VecDeque::from([new]);
        while let Some(Constraint { earlier, later, by }) = unchecked.pop_front() {
            let (reading, least) = (later.reading, earlier.at(&self.times) + by - later.offset);
            if least > self.times[reading] {
                // The start is fixed, and a constraint that comes round to its own cause would go round for ever.
                let is_fixed = reading == 0 || reading == new.earlier.reading;
                if is_fixed || least > self.readings[reading].unstalled + self.budget {
                    return false;
                }
                self.log.push(Change::Raised { reading, from: replace(&mut self.times[reading], least) });
                unchecked.extend(&self.readings[reading].holds_back);
            }
        }
        true
    }

    /// The time of each reading, if stalls within the budget can give them.
    pub(super) fn solution(&self) -> Option<&[i64]> {
        let mut stalled = 0;
        // What rules a solution out is most often near the end.
        for (index, Solved { reading, .. }) in self.readings.iter().enumerate().skip(1).rev() {
            let stall = self.times[index] - reading.natural(index, |other| self.times[other]);
            stalled += stall;
            // A wait ends at its deadline, so a solution that needs it to end later is none.
            if (reading.awaited.is_some() && stall > 0) || stalled > self.budget {
                return None;
            }
        }
        Some(&self.times)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_readings(count: usize) -> Solver {
        let mut solver = Solver::new(Bounds::default());
        assert!((0..count).all(|_| solver.add_reading(Reading { gap: 0, awaited: None })));
        solver
    }

    /// A timer of `first` ms, then one of 1 ms that is to fall due no sooner.
    fn overtake(first: i64, stalls: usize) -> Option<Vec<i64>> {
        let mut solver = with_readings(1 + stalls);
        let (earlier, later) =
            (Moment { reading: 1, offset: first }, Moment { reading: 1 + stalls, offset: 1 });
        solver.require(Constraint { earlier, later, by: 0 }).then(|| Some(solver.solution()?.to_vec()))?
    }

    #[test]
    fn the_shortest_stall_that_turns_a_comparison_is_found() {
        assert_eq!(overtake(5, 1), Some(vec![0, 0, 4]));
    }

    #[test]
    fn a_contradiction_is_refused_and_can_be_withdrawn() {
        let mut solver = with_readings(3);
        let [first, last] = [1, 3].map(|reading| Moment { reading, offset: 0 });
        assert!(solver.require(Constraint { earlier: first, later: last, by: 7 }));
        let mark = solver.mark();
        assert!(!solver.require(Constraint { earlier: last, later: first, by: -6 }));
        solver.undo(mark);
        assert_eq!(solver.solution(), Some(&[0, 0, 0, 7][..]));
    }

    #[test]
    fn a_long_stall_is_spread_over_readings_within_the_bounds() {
        assert_eq!(overtake(151, 1), None);
        assert_eq!(overtake(151, 2), Some(vec![0, 0, 50, 150]));
        assert_eq!(overtake(1_500, 20), None);
    }
}
