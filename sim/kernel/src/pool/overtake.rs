//! Which jobs take effect ahead of a file call. Only those that the call could notice are asked about.

use crate::disk::{Disk, Files, Request};
use crate::{Footprint, Kernel, OpId, Question, ThreadId};

/// How far into the queue a synchronous call looks for jobs that could get ahead of it.
const QUEUED_RIVALS: usize = 16;

struct Contender<'a> {
    op: OpId,
    request: &'a Request,
    footprint: Footprint,
}

impl Kernel {
    /// Jobs that still wait for a thread count too, if the call `is_from_loop`.
    pub(crate) fn admit_overtakers(&mut self, thread: ThreadId, call: &Request, is_from_loop: bool) {
        if is_from_loop && self.pool(thread).queue.len() > QUEUED_RIVALS {
            self.doubt("a synchronous file call is made while more than 16 jobs wait for a thread");
        }
        while let Some(rival) =
            self.rivals(thread, call, is_from_loop).into_iter().find(|&op| self.overtakes(thread, op))
        {
            while !self.pool(thread).running.iter().any(|job| job.operation.id == rival) {
                if !self.finish_any_job(thread) {
                    return;
                }
            }
            // A copy goes only as far as its first call that could be noticed.
            loop {
                let is_noticed = self.next_call_conflicts(thread, rival, call);
                if !self.advance_job(thread, rival) || is_noticed {
                    break;
                }
            }
        }
    }

    pub(super) fn overtakes(&mut self, thread: ThreadId, op: OpId) -> bool {
        let job = self.job(thread, op);
        let nth = job.overtakes;
        job.overtakes += 1;
        self.ask_whether(thread, op, Question::Overtake, nth)
    }

    fn next_call_conflicts(&mut self, thread: ThreadId, op: OpId, call: &Request) -> bool {
        let Some(next) = self.job(thread, op).copy.as_ref().map(|copy| copy.next.clone()) else {
            return true;
        };
        let (disk, files) = self.storage(thread);
        disk.footprint(files, &next).conflicts_with(&disk.footprint(files, call))
    }

    fn rivals(&mut self, thread: ThreadId, call: &Request, is_from_loop: bool) -> Vec<OpId> {
        let process = &mut self.processes[self.threads[thread.0].process.0];
        let (disk, files) = (&mut self.hosts[process.host.0].disk, &process.files);
        let queued = process.pool.queue.iter().take(if is_from_loop { QUEUED_RIVALS } else { 0 }).flatten();
        let ready = process.pool.running.iter().chain(queued).filter(|job| job.operation.ready <= self.now);
        let contenders = ready.filter_map(|job| {
            let request =
                job.pending_request().filter(|request| !(request.only_looks() && call.only_looks()))?;
            let footprint = match &job.copy {
                Some(copy) => copy.footprint(disk, files, request),
                None => disk.footprint(files, request),
            };
            Some(Contender { op: job.operation.id, request, footprint })
        });
        let contenders: Vec<_> = contenders.collect();
        if contenders.is_empty() {
            return Vec::new();
        }
        let own = disk.footprint(files, call);
        let latent = latent_rivals(disk, files, &own, &contenders);
        let is_rival = |job: &&Contender| {
            let could_enable =
                |other: &&Contender| other.op != job.op && other.footprint.races_with(&job.footprint);
            job.footprint.conflicts_with(&own)
                || (!job.request.is_read_only() && latent.iter().any(could_enable))
        };
        contenders.iter().filter(is_rival).map(|job| job.op).collect()
    }
}

/// The jobs that do not conflict with `own` as things are, but could once other jobs have taken effect.
/// An `rmdir` that would fail does not conflict with a `stat` of its folder, until an `unlink` has emptied that.
fn latent_rivals<'a>(
    disk: &mut Disk,
    files: &Files,
    own: &Footprint,
    contenders: &'a [Contender<'a>],
) -> Vec<&'a Contender<'a>> {
    let changers = || contenders.iter().filter(|job| !job.request.is_read_only());
    let mut latent: Vec<&Contender> = Vec::new();
    if changers().count() < 2 {
        return latent;
    }
    // A new link can lead a path anywhere.
    let may_redirect = changers().any(|job| matches!(job.request, Request::Symlink { .. }));
    let mut others: Vec<_> = changers()
        .filter(|job| job.request.path().is_some() && !job.footprint.races_with(own))
        .map(|job| (job, disk.reach(files, job.request)))
        .collect();
    while let Some(place) = others.iter().position(|(_, reach)| {
        may_redirect || reach.races_with(own) || latent.iter().any(|known| reach.races_with(&known.footprint))
    }) {
        latent.push(others.remove(place).0);
    }
    latent
}
