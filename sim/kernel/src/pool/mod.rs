//! libuv's thread pool (`src/threadpool.c`).
//!
//! A job starts, takes effect and is posted as done in three steps. The effect is put off until
//! something could tell: the job is posted, or a step with a conflicting footprint is about to happen.

mod effect;
mod overtake;
mod tear;

use std::collections::VecDeque;

pub(crate) use effect::SyncCalls;

use crate::choice::operation::Operation;
use crate::disk::{FileCopy, Reply, Request};
use crate::event_loop::poll::{Candidate, Step};
use crate::{Errno, Event, Kernel, OpId, OpKind, ProcessId, Question, Subject, ThreadId, Time, digest};

const DEFAULT_THREADS: usize = 4;
const MOST_THREADS: usize = 1024;

#[derive(Debug, Hash)]
pub enum Work {
    Disk(Request),
    /// Work that touches nothing shared, like hashing a password.
    Compute(&'static str),
    /// `getaddrinfo` for this name, which takes this long. libuv classes it as slow.
    Lookup(String, Time),
}

/// Given the bytes that a buffer had, returns those that it has now if they differ.
type LentBuffer = Box<dyn Fn(&[u8]) -> Option<Vec<u8>>>;

pub(crate) struct Job {
    pub(crate) operation: Operation,
    thread: ThreadId,
    work: Work,
    progress: Progress,
    copy: Option<Box<FileCopy>>,
    buffer: Option<LentBuffer>,
    /// When a job that is held after its effect has that effect.
    effect_at: Option<Time>,
    /// How often it was asked to get ahead of a call of its own process, and of one of another.
    overtakes: [u32; 2],
    /// How often it has been asked whether a write is torn.
    tears: u32,
    lineage: u64,
}

#[derive(Hash)]
enum Progress {
    Waiting,
    /// About to take effect, while the chooser decides what gets ahead of it.
    Imminent,
    Done(Result<Reply, Errno>),
}

impl Job {
    pub(crate) fn fingerprint(&self) -> u64 {
        digest(&(self.operation.id, self.lineage, &self.work, &self.progress, &self.copy))
    }

    fn pending_request(&self) -> Option<&Request> {
        match (&self.work, &self.progress) {
            (Work::Disk(request), Progress::Waiting) => Some(request),
            _ => None,
        }
    }

    fn is_slow(&self) -> bool {
        matches!(self.work, Work::Lookup(..))
    }
}

#[derive(Default)]
pub(crate) struct Pool {
    threads: Option<usize>,
    /// `None` is the one place that all waiting lookups share.
    queue: VecDeque<Option<Job>>,
    slow: VecDeque<Job>,
    running: Vec<Job>,
    /// A free thread has not yet woken up for the lookups at the head of the queue.
    is_held: bool,
}

impl Pool {
    pub(crate) fn fingerprint(&self) -> u64 {
        let running = self.running.iter().fold(0, |sum: u64, job| sum.wrapping_add(job.fingerprint()));
        let waiting = self.queue.iter().map(Option::as_ref).chain(self.slow.iter().map(Some));
        digest(&(running, waiting.map(|job| job.map(Job::fingerprint)).collect::<Vec<_>>(), self.is_held))
    }

    /// Whether the head of the queue, which a free thread would take now, is a lookup.
    fn next_is_slow(&mut self) -> Option<bool> {
        let threads = self.threads.unwrap_or(DEFAULT_THREADS);
        if self.running.len() >= threads || self.is_held {
            return None;
        }
        if self.queue.front()?.is_none()
            && self.running.iter().filter(|job| job.is_slow()).count() >= threads.div_ceil(2)
        {
            self.queue.get(1)?;
            self.queue.rotate_left(1);
        }
        Some(self.queue[0].is_none())
    }

    fn job(&mut self, op: OpId) -> &mut Job {
        let mut jobs = self.running.iter_mut().chain(self.queue.iter_mut().flatten());
        jobs.find(|job| job.operation.id == op).expect("the job is in the pool")
    }

    fn take_next(&mut self) -> Job {
        self.queue.pop_front().flatten().unwrap_or_else(|| {
            if self.slow.len() > 1 {
                self.queue.push_back(None);
            }
            self.slow.pop_front().expect("the shared place stands for a waiting lookup")
        })
    }
}

fn start_of(lookup: OpId) -> OpId {
    lookup.named(OpKind::LookupStart.key())
}

impl Kernel {
    fn pool(&mut self, thread: ThreadId) -> &mut Pool {
        &mut self.processes[self.threads[thread.0].process].pool
    }

    /// The pool reads its size at its first use.
    pub fn has_pool(&mut self, thread: ThreadId) -> bool {
        self.pool(thread).threads.is_some()
    }

    pub fn start_pool(&mut self, thread: ThreadId, threads: Option<usize>) {
        self.pool(thread).threads = Some(threads.unwrap_or(DEFAULT_THREADS).clamp(1, MOST_THREADS));
    }

    /// Queues a job. Its [`Event::JobDone`] carries the same id.
    pub fn submit(&mut self, thread: ThreadId, work: Work) -> OpId {
        let id = match &work {
            Work::Disk(request) => {
                self.name(thread, OpKind::File(request.name()), |kernel| kernel.subject(thread, request))
            }
            Work::Compute(name) => self.name(thread, OpKind::Compute(name), |_| Subject::None),
            Work::Lookup(host, _) => self.name(thread, OpKind::Lookup, |_| Subject::Host(host.clone())),
        };
        if let Work::Lookup(host, _) = &work {
            self.note_began(start_of(id), id, OpKind::LookupStart, |_| Subject::Host(host.clone()));
        }
        self.let_threads_come_free(thread);
        let operation = Operation::at(self.now(), id);
        let state = &mut self.threads[thread.0];
        state.queues.begin_job();
        let lineage = state.history.lineage;
        let copy = if let Work::Disk(request) = &work { FileCopy::of(request) } else { None };
        let job = Job {
            operation,
            thread,
            work,
            progress: Progress::Waiting,
            copy,
            buffer: None,
            effect_at: None,
            overtakes: [0, overtake::FIRST_FOREIGN],
            tears: 0,
            lineage,
        };
        let pool = self.pool(thread);
        if job.is_slow() {
            if pool.slow.is_empty() {
                pool.queue.push_back(None);
            }
            pool.slow.push_back(job);
        } else {
            pool.queue.push_back(Some(job));
        }
        self.start_jobs(thread);
        id
    }

    /// Waiting lookups go to the back of the queue after each start, so a new job's place depends on
    /// whether threads have come free yet. Without lookups it does not.
    fn let_threads_come_free(&mut self, thread: ThreadId) {
        if self.pool(thread).is_held && !self.passes_over_lookup(thread) {
            self.start_held_job(thread);
        }
        let mut place = 0;
        while !self.pool(thread).slow.is_empty()
            && let Some(job) = self.pool(thread).running.get(place)
        {
            let (op, ready) = (job.operation.id, job.operation.ready);
            place += 1;
            if ready <= self.now() && self.overtakes(thread, (thread, op)) {
                self.finish_job(thread, op);
                place = 0;
            }
        }
    }

    fn passes_over_lookup(&mut self, thread: ThreadId) -> bool {
        let operation = &mut self.held_job(thread).operation;
        let (op, nth) = (start_of(operation.id), operation.passes);
        operation.passes += 1;
        self.ask_whether(thread, op, Question::Pass, nth)
    }

    fn start_jobs(&mut self, thread: ThreadId) {
        while let Some(is_slow) = self.pool(thread).next_is_slow() {
            if is_slow && self.passes_over_lookup(thread) {
                return self.pool(thread).is_held = true;
            }
            self.start_next_job(thread);
        }
    }

    pub(crate) fn held_job(&mut self, thread: ThreadId) -> &mut Job {
        &mut self.pool(thread).slow[0]
    }

    pub(crate) fn start_held_job(&mut self, thread: ThreadId) {
        self.pool(thread).is_held = false;
        self.start_next_job(thread);
        self.start_jobs(thread);
    }

    fn start_next_job(&mut self, thread: ThreadId) {
        let mut job = self.pool(thread).take_next();
        let latency = match job.work {
            Work::Lookup(_, latency) => latency,
            Work::Disk(_) => self.faults.storage.latency,
            Work::Compute(_) => Time::ZERO,
        };
        job.operation = self.launch(job.thread, job.operation.id, latency);
        let Operation { id, due, ready, .. } = job.operation;
        if job.pending_request().is_some() {
            let most = self.asker.max_delay() - (ready - due);
            job.operation.ready = self.ask_hold(job.thread, id, Question::Linger, ready, most);
            job.effect_at = (job.operation.ready > ready).then_some(ready);
        }
        self.scheduler.rouse(job.thread);
        self.pool(thread).running.push(job);
    }

    pub(crate) fn job(&mut self, thread: ThreadId, op: OpId) -> &mut Job {
        self.pool(thread).job(op)
    }

    pub(crate) fn job_candidates(&self, thread: ThreadId, line: &mut Vec<Candidate>) {
        let pool = &self.processes[self.process_of(thread)].pool;
        let own = pool.running.iter().filter(|job| job.thread == thread);
        line.extend(own.map(|job| Candidate::new(Step::FinishJob(job.operation.id), &job.operation)));
        if pool.is_held && !line.iter().any(|candidate| matches!(candidate.step, Step::StartJob)) {
            let held = &pool.slow[0].operation;
            line.push(Candidate::new(Step::StartJob, &Operation { id: start_of(held.id), ..*held }));
        }
    }

    /// The pool goes on while a loop is elsewhere: effects fall due, and the jobs of a thread that does
    /// not poll make room for those that wait behind them. Returns when there is more to do.
    pub(crate) fn advance_pool(&mut self, thread: ThreadId) -> Option<Time> {
        loop {
            let (now, pool) = (self.now(), self.pool(thread));
            let is_crowded = !pool.queue.is_empty();
            let next = |job: &Job| match job.effect_at {
                Some(time) if job.pending_request().is_some() => Some((time, job.operation.id, false)),
                _ => (is_crowded && job.thread != thread).then_some((
                    job.operation.ready,
                    job.operation.id,
                    true,
                )),
            };
            match pool.running.iter().filter_map(next).min_by_key(|&(time, ..)| time)? {
                (time, ..) if time > now => return Some(time),
                (_, op, true) => self.finish_job(thread, op),
                (_, op, false) => self.take_effect(thread, op),
            }
        }
    }

    pub(crate) fn finish_job(&mut self, thread: ThreadId, op: OpId) {
        self.take_effect(thread, op);
        if !matches!(self.job(thread, op).progress, Progress::Done(_)) {
            return;
        }
        let running = &mut self.pool(thread).running;
        let job = running
            .remove(running.iter().position(|job| job.operation.id == op).expect("the job is running"));
        let owner = job.thread;
        self.threads[owner.0].queues.post_job(job);
        self.wake_loop(owner);
        self.start_jobs(thread);
    }

    /// Runs the pool dry, without waiting out any delay: a job that is held may always be quicker.
    pub fn finish_all_jobs(&mut self, thread: ThreadId) {
        while self.finish_any_job(thread) {}
    }

    /// Which of the jobs that a process has started take effect before it is stopped is a choice.
    pub(crate) fn let_jobs_outrun_death(&mut self, process: ProcessId) {
        let pending =
            self.processes[process].pool.running.iter().filter(|job| job.pending_request().is_some());
        for (thread, op) in pending.map(|job| (job.thread, job.operation.id)).collect::<Vec<_>>() {
            if self.overtakes(thread, (thread, op)) {
                self.take_effect(thread, op);
            }
        }
    }

    fn finish_any_job(&mut self, thread: ThreadId) -> bool {
        if self.pool(thread).is_held {
            self.start_held_job(thread);
        }
        let running = self.pool(thread).running.iter().filter(|job| job.operation.ready < Time::NEVER);
        let mut line: Vec<_> =
            running.map(|job| Candidate::new(Step::FinishJob(job.operation.id), &job.operation)).collect();
        line.sort_by_key(|candidate| candidate.ready);
        let place = self.pick(thread, &line, Some(Time::NEVER));
        place.map(|place| self.perform(thread, line[place].step)).is_some()
    }

    pub fn subject(&mut self, thread: ThreadId, request: &Request) -> Subject {
        let (disk, files) = self.storage(thread);
        disk.subject(files, request)
    }

    /// Everything posted up to the moment that the loop looks.
    pub(crate) fn take_done(&mut self, thread: ThreadId) -> Vec<Job> {
        self.settle(thread, |kernel, line| kernel.job_candidates(thread, line));
        self.threads[thread.0].wakeups.is_woken = false;
        self.threads[thread.0].queues.take_done()
    }

    pub(crate) fn complete(&mut self, job: Job) -> Event {
        let Progress::Done(result) = job.progress else { unreachable!("a job is posted after its effect") };
        let (op, state) = (job.operation.id, &mut self.threads[job.thread.0]);
        state.queues.end_job();
        if self.asker.is_observed() {
            // A descriptor's number shows again in the next request, and is forgotten with the last.
            let is_open = matches!(&job.work, Work::Disk(request) if request.name() == "open");
            state.history.lineage =
                digest(&(job.lineage, op, result.as_ref().map(|reply| (!is_open).then_some(reply))));
        }
        Event::JobDone { op, result }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn four_jobs_run_and_at_most_two_are_lookups() {
        let mut machine = Machine::quiet();
        let thread = machine.main;
        let lookups =
            [(); 3].map(|()| machine.submit(thread, Work::Lookup("db".into(), Time::from_millis(1))));
        let others = [(); 3].map(|()| machine.submit(thread, Work::Compute("hash")));
        let running: Vec<_> = machine.pool(thread).running.iter().map(|job| job.operation.id).collect();
        assert_eq!(running, [lookups[0], lookups[1], others[0], others[1]]);
    }

    #[test]
    fn a_job_of_another_process_can_get_ahead_of_a_call() {
        let make = || Request::MakeDirectory { path: "/tmp/lock".into(), mode: 0o755 };
        let race = |mut machine: Machine| {
            let (main, other) = (machine.main, machine.add_neighbour());
            machine.submit(other, Work::Disk(make()));
            machine.call(main, &make())
        };
        assert_eq!(race(Machine::quiet()), Ok(Reply::Unit));
        let eager = Machine::answering(|choice| u64::from(choice.question == Question::Overtake));
        assert_eq!(race(eager), Err(Errno::EEXIST));
    }

    #[test]
    fn the_descriptors_of_two_processes_do_not_conflict() {
        let mut machine = Machine::answering(|choice| match choice.question {
            Question::Overtake => panic!("asked"),
            _ => 0,
        });
        let other = machine.add_neighbour();
        machine.submit(other, Work::Disk(Request::Open { path: "/dev/null".into(), flags: 0, mode: 0 }));
        assert_eq!(machine.create("/tmp/a"), 17);
    }
}
