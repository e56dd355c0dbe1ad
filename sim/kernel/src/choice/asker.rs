//! The kernel's side of the [`Chooser`]: it holds answers to their bounds, and keeps the delay budget.

use super::holds::Holds;
use crate::{Bounds, Choice, Chooser, Doubt, Kernel, Note, OpId, Question, ThreadId, Time};

pub(crate) struct Asker {
    chooser: Box<dyn Chooser>,
    is_observed: bool,
    bounds: Bounds,
    /// What is left of the delay budget.
    budget: Time,
    /// How many operations have been launched.
    launched: u64,
    pub(crate) holds: Holds,
}

impl Asker {
    pub(crate) fn new(chooser: Box<dyn Chooser>, bounds: Bounds) -> Self {
        let (is_observed, holds) = (chooser.observes(), Holds::default());
        Self { is_observed, chooser, bounds, budget: bounds.delay_budget, launched: 0, holds }
    }

    pub(crate) fn is_observed(&self) -> bool {
        self.is_observed
    }

    pub(crate) fn max_delay(&self) -> Time {
        self.bounds.max_delay
    }

    pub(crate) fn budget(&self) -> Time {
        self.budget
    }

    pub(crate) fn spend(&mut self, time: Time) {
        self.budget = self.budget - time;
    }

    pub(crate) fn launched(&self) -> u64 {
        self.launched
    }

    /// The number of the operation that is being launched.
    pub(crate) fn count_launch(&mut self) -> u64 {
        self.launched += 1;
        self.launched
    }

    pub(crate) fn take_late_phase(&mut self) -> Option<u64> {
        self.chooser.take_late_phase()
    }

    fn ask(&mut self, choice: &Choice) -> u64 {
        assert!(choice.most > 0, "a question has more than one answer");
        let answer = self.chooser.choose(choice);
        self.is_observed = self.chooser.observes();
        answer.min(choice.most)
    }
}

impl Kernel {
    /// Whether the chooser wants notes at present.
    pub fn is_observed(&self) -> bool {
        self.asker.is_observed
    }

    /// How much of the delay budget the run has used.
    pub fn lateness(&self) -> Time {
        self.asker.bounds.delay_budget - self.asker.budget
    }

    pub(crate) fn ask(&mut self, thread: ThreadId, op: OpId, question: Question, nth: u32, most: u64) -> u64 {
        if most == 0 || (question != Question::Loss && self.is_down(thread)) {
            return 0;
        }
        let (now, next_timer) = (self.now(), self.threads[thread.0].clock.timer());
        let is_holding = now < self.asker.holds.until();
        self.asker.ask(&Choice { op, question, nth, most, now, next_timer, is_holding })
    }

    pub(crate) fn ask_whether(&mut self, thread: ThreadId, op: OpId, question: Question, nth: u32) -> bool {
        self.ask(thread, op, question, nth, 1) == 1
    }

    /// Asks for a span of time, which the delay budget pays for.
    pub(crate) fn ask_time(
        &mut self,
        thread: ThreadId,
        op: OpId,
        question: Question,
        nth: u32,
        most: Time,
    ) -> Time {
        let most = most.min(self.asker.budget).as_micros();
        let time = Time::from_micros(self.ask(thread, op, question, nth, most));
        self.asker.spend(time);
        time
    }

    /// Asks for how long `op` is held past `due`, and returns when that ends.
    pub(crate) fn ask_hold(
        &mut self,
        thread: ThreadId,
        op: OpId,
        question: Question,
        due: Time,
        most: Time,
    ) -> Time {
        let until = due + self.ask_time(thread, op, question, 0, most);
        if until > due {
            self.asker.holds.add(op, until);
        }
        until
    }

    pub(crate) fn doubt(&mut self, doubt: Doubt) {
        self.note(|_| Note::Beyond(doubt));
    }

    pub(crate) fn note(&mut self, make: impl FnOnce(&mut Self) -> Note) {
        if self.asker.is_observed {
            let note = make(self);
            self.asker.chooser.note(note);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::Machine;
    use crate::{OpId, Question, Time};

    #[test]
    fn delays_end_with_the_budget() {
        let mut machine = Machine::answering(|_| u64::MAX);
        let (thread, most) = (machine.main, Time::from_millis(400));
        let delays = [0, 1, 2, 3].map(|nth| machine.ask_time(thread, OpId(1), Question::Delay, nth, most));
        assert_eq!(delays.map(Time::as_millis), [400, 400, 200, 0]);
        assert_eq!(machine.lateness(), Time::from_millis(1_000));
    }

    #[test]
    fn a_question_with_one_answer_is_not_asked() {
        let mut machine = Machine::answering(|_| panic!("asked"));
        let thread = machine.main;
        assert_eq!(machine.ask(thread, OpId(1), Question::Cut, 0, 0), 0);
    }
}
