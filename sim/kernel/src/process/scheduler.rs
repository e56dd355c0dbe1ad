//! Which thread runs next. Threads take turns at their polls, and at calls that other threads can observe.

use crate::{Kernel, OpId, OpKind, Question, SharedStep, Subject, ThreadId, Time};

/// A thread that has had this many turns in a row goes to the back, so that spin locks end.
const LONGEST_STREAK: u32 = 32;
/// A thread can be held up at this many steps after each wait, so that a spin lock is a few choices.
const HOLDS_ASKED: u32 = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    /// Can run from this moment on, or once it is unparked.
    Sleeping(Time),
    /// As `Sleeping`, but new work for its loop wakes it too.
    Polling(Time),
    /// Runs no more of its program. At this moment the kernel takes the next step of ending its process.
    Dying(Time),
    Exited,
}

struct Seat {
    status: Status,
    /// By `SIGSTOP`.
    is_suspended: bool,
    /// How often the chooser has been asked to pass it over.
    passes: u32,
    streak: u32,
}

impl Seat {
    fn wake_time(&self) -> Time {
        match self.status {
            Status::Sleeping(until) | Status::Polling(until) if !self.is_suspended => until,
            Status::Dying(at) => at,
            _ => Time::NEVER,
        }
    }
}

#[derive(Default)]
pub(crate) struct Scheduler {
    seats: Vec<Seat>,
    /// The threads that have not exited, in order.
    live: Vec<ThreadId>,
}

impl Scheduler {
    pub(crate) fn add(&mut self, start: Time) -> ThreadId {
        let thread = ThreadId(self.seats.len());
        self.seats.push(Seat { status: Status::Sleeping(start), is_suspended: false, passes: 0, streak: 0 });
        self.live.push(thread);
        thread
    }

    pub(crate) fn has_live_threads(&self) -> bool {
        !self.live.is_empty()
    }

    fn wait(&mut self, thread: ThreadId, status: Status) {
        let seat = &mut self.seats[thread.0];
        assert!(
            matches!(seat.status, Status::Sleeping(_) | Status::Polling(_)),
            "a thread that waits is alive"
        );
        seat.status = status;
    }

    pub(crate) fn wait_in_poll(&mut self, thread: ThreadId, until: Time) {
        self.wait(thread, Status::Polling(until));
    }

    /// There is something new for this thread's poll to look at.
    pub(crate) fn rouse(&mut self, thread: ThreadId) {
        if let Status::Polling(until) = &mut self.seats[thread.0].status {
            *until = Time::ZERO;
        }
    }

    pub(crate) fn set_suspended(&mut self, thread: ThreadId, is_suspended: bool) {
        self.seats[thread.0].is_suspended = is_suspended;
    }

    pub(crate) fn die_at(&mut self, thread: ThreadId, at: Time) {
        self.seats[thread.0].status = Status::Dying(at);
        if let Err(place) = self.live.binary_search(&thread) {
            self.live.insert(place, thread);
        }
    }

    pub(crate) fn exit(&mut self, thread: ThreadId) {
        self.seats[thread.0].status = Status::Exited;
        self.live.retain(|&other| other != thread);
    }

    pub(super) fn is_over(&self, thread: ThreadId) -> bool {
        matches!(self.seats[thread.0].status, Status::Exited)
    }

    pub(super) fn wake_by(&mut self, thread: ThreadId, time: Time) {
        if let Status::Polling(until) = &mut self.seats[thread.0].status {
            *until = time.min(*until);
        }
    }

    pub(super) fn earliest_wake(&self) -> Option<Time> {
        self.live.iter().map(|thread| self.seats[thread.0].wake_time()).min().filter(|&at| at < Time::NEVER)
    }

    /// The threads that can run, in rotation. `current` is first if it `wants_to_stay`, else last.
    fn line(&self, current: ThreadId, wants_to_stay: bool, now: Time) -> Vec<ThreadId> {
        let stays = wants_to_stay && self.seats[current.0].streak < LONGEST_STREAK;
        let first = current.0 + usize::from(!stays);
        let (before, from) = self.live.split_at(self.live.partition_point(|thread| thread.0 < first));
        from.iter().chain(before).copied().filter(|thread| self.seats[thread.0].wake_time() <= now).collect()
    }

    fn give_turn(&mut self, chosen: ThreadId, current: ThreadId) {
        let seat = &mut self.seats[chosen.0];
        seat.streak = if chosen == current { seat.streak + 1 } else { 0 };
    }
}

impl Kernel {
    /// Blocks the thread in mid-callback, from its next switch until `until` or [`Kernel::unpark`].
    pub fn park(&mut self, thread: ThreadId, until: Time) {
        self.threads[thread.0].clock.holds = 0;
        self.scheduler.wait(thread, Status::Sleeping(until));
    }

    pub fn unpark(&mut self, thread: ThreadId) {
        if let Status::Sleeping(until) | Status::Polling(until) = &mut self.scheduler.seats[thread.0].status {
            *until = Time::ZERO;
        }
    }

    /// The thread is about to take a step that another process can notice, and may lose the processor first.
    /// The caller switches threads next.
    pub fn hold_before(
        &mut self,
        thread: ThreadId,
        step: SharedStep,
        subject: impl FnOnce(&mut Self) -> Subject,
    ) -> OpId {
        let op = self.name(thread, OpKind::Shared(step), subject);
        let until = self.ask_hold(thread, op, Question::Delay, self.now(), self.asker.max_delay());
        if until > self.now() {
            self.park(thread, until);
        }
        op
    }

    /// As [`Kernel::hold_before`], for a step that only the other threads of its process can notice.
    /// Returns whether the thread is held.
    pub fn hold_among_threads(
        &mut self,
        thread: ThreadId,
        step: SharedStep,
        subject: impl FnOnce(&mut Self) -> Subject,
    ) -> bool {
        let is_sibling =
            |&other: &ThreadId| other != thread && self.process_of(other) == self.process_of(thread);
        if self.threads[thread.0].clock.holds == HOLDS_ASKED || !self.scheduler.live.iter().any(is_sibling) {
            return false;
        }
        self.threads[thread.0].clock.holds += 1;
        let before = self.lateness();
        self.hold_before(thread, step, subject);
        self.lateness() > before
    }

    /// Whether other threads exist or did, so that [`Kernel::next_thread`] is worth asking.
    pub fn has_threads(&self) -> bool {
        self.threads.len() > 1
    }

    /// Picks the thread to run, moving the clock on if all are waiting. `current` is first in line if
    /// it `wants_to_stay`, else last. None when all wait for ever, or past the time to stop at.
    pub fn next_thread(&mut self, current: ThreadId, wants_to_stay: bool) -> Option<ThreadId> {
        loop {
            let (wake, before) = (self.scheduler.earliest_wake()?, self.now());
            if !self.clock.wait_until(wake) {
                return None;
            }
            if wake > before {
                self.scheduler.live.iter().for_each(|thread| self.threads[thread.0].clock.end_busy_turns());
            }
            if !self.has_threads() {
                return Some(current);
            }
            let line = self.scheduler.line(current, wants_to_stay, self.now());
            let place = (0..line.len()).find(|&place| !self.passes_over(line[place], &line[place + 1..]))?;
            let chosen = line[place];
            if !matches!(self.scheduler.seats[chosen.0].status, Status::Dying(_)) {
                self.scheduler.give_turn(chosen, current);
                return Some(chosen);
            }
            self.continue_exit(self.process_of(chosen));
        }
    }

    /// Hosts meet only on the network, whose delays already cover their relative speed.
    fn passes_over(&mut self, thread: ThreadId, behind: &[ThreadId]) -> bool {
        let host = |thread: ThreadId| {
            let process = &self.processes[self.process_of(thread)];
            (!process.is_stand_in).then_some(process.host)
        };
        let is_rival = |&other: &ThreadId| {
            host(other).is_some()
                && host(other) == host(thread)
                && self.scheduler.seats[other.0].streak < LONGEST_STREAK
        };
        if !behind.iter().any(is_rival) {
            return false;
        }
        let seat = &mut self.scheduler.seats[thread.0];
        seat.passes += 1;
        let nth = seat.passes - 1;
        self.ask_whether(thread, self.threads[thread.0].id, Question::Pass, nth)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn three() -> (Scheduler, [ThreadId; 3]) {
        let mut scheduler = Scheduler::default();
        let threads = [(); 3].map(|()| scheduler.add(Time::ZERO));
        (scheduler, threads)
    }

    #[test]
    fn threads_stand_in_rotation() {
        let (mut scheduler, [a, b, c]) = three();
        assert_eq!(scheduler.line(b, true, Time::ZERO), [b, c, a]);
        assert_eq!(scheduler.line(b, false, Time::ZERO), [c, a, b]);
        scheduler.exit(b);
        assert_eq!(scheduler.line(b, true, Time::ZERO), [c, a]);
    }

    #[test]
    fn a_long_streak_sends_a_thread_to_the_back() {
        let (mut scheduler, [a, b, c]) = three();
        (0..LONGEST_STREAK).for_each(|_| scheduler.give_turn(a, a));
        assert_eq!(scheduler.line(a, true, Time::ZERO), [b, c, a]);
    }

    #[test]
    fn new_work_wakes_only_a_thread_that_polls() {
        let (mut scheduler, [a, b, c]) = three();
        scheduler.wait_in_poll(a, Time::NEVER);
        scheduler.wait(b, Status::Sleeping(Time::NEVER));
        scheduler.set_suspended(c, true);
        assert_eq!(scheduler.earliest_wake(), None);
        [a, b, c].into_iter().for_each(|thread| scheduler.rouse(thread));
        assert_eq!(scheduler.line(a, true, Time::ZERO), [a]);
    }
}
