//! Operations, and names for them that stay the same when other operations move.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use crate::{Kernel, Label, Note, OpKind, Question, Subject, ThreadId, Time};

/// A hash that is the same in every process.
pub fn digest(value: &impl Hash) -> u64 {
    let mut hasher = SipHasher13::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Made from an operation's causal parent, its kind and its ordinal among such siblings.
/// Saved schedules hold these, so the recipe is part of their format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct OpId(pub u64);

impl OpId {
    /// The SplitMix64 finalizer over both numbers.
    pub const fn child(self, key: u64) -> Self {
        let mut bits =
            (self.0.rotate_left(23) ^ key).wrapping_add(self.0).wrapping_add(0x9e37_79b9_7f4a_7c15);
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self(bits ^ (bits >> 31))
    }

    pub fn named(self, name: &str) -> Self {
        let word = |chunk: &[u8]| chunk.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
        name.as_bytes().chunks(8).fold(self, |id, chunk| id.child(word(chunk)))
    }
}

impl fmt::Display for OpId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:016x}", self.0)
    }
}

impl From<OpId> for String {
    fn from(id: OpId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for OpId {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u64::from_str_radix(&text, 16).map(Self)
    }
}

/// Hands out the names of one thread's operations.
#[derive(Default)]
pub(crate) struct Namer {
    parent: OpId,
    /// The script, all timers and all immediates are each one parent, with many unrelated children.
    parent_is_shared: bool,
    shared: BTreeMap<OpId, u64>,
    own: Vec<(OpId, u64)>,
}

impl Namer {
    /// For the thread with this name, before its first callback.
    pub(crate) fn under(thread: OpId) -> Self {
        Self { parent: thread, parent_is_shared: true, ..Self::default() }
    }

    pub(crate) fn parent(&self) -> OpId {
        self.parent
    }

    pub(crate) fn enter(&mut self, parent: OpId, is_shared: bool) {
        (self.parent, self.parent_is_shared) = (parent, is_shared);
        self.own.clear();
    }

    /// A new name, and its parent. The keys are part of the format of schedules.
    pub(crate) fn next_child(&mut self, kind_key: &str, subject_key: &str) -> (OpId, OpId) {
        let mut family = self.parent.named(kind_key);
        let count = if self.parent_is_shared {
            family = family.named(subject_key);
            self.shared.entry(family).or_default()
        } else {
            let place = self.own.iter().position(|&(id, _)| id == family).unwrap_or_else(|| {
                self.own.push((family, 0));
                self.own.len() - 1
            });
            &mut self.own[place].1
        };
        *count += 1;
        (family.child(*count), self.parent)
    }
}

/// Something that the environment has yet to do: run a pool job, or deliver a packet.
#[derive(Debug)]
pub(crate) struct Operation {
    pub(crate) id: OpId,
    /// When a quiet machine would do it.
    pub(crate) due: Time,
    /// When it can be done in this run.
    pub(crate) ready: Time,
    /// Breaks ties between operations that are ready together: older first.
    pub(crate) sequence: u64,
    pub(crate) has_latency: bool,
    /// It is over when the call that made it returns, so it cannot be held.
    pub(crate) is_instant: bool,
    pub(crate) passes: u32,
}

impl Operation {
    pub(crate) fn at(now: Time, id: OpId) -> Self {
        Self { id, due: now, ready: now, sequence: 0, has_latency: false, is_instant: false, passes: 0 }
    }
}

impl Kernel {
    /// Names an operation that the running callback of `thread` starts.
    pub(crate) fn name(
        &mut self,
        thread: ThreadId,
        kind: OpKind,
        subject: impl FnOnce(&mut Self) -> Subject,
    ) -> OpId {
        let is_keyed = self.threads[thread.0].namer.parent_is_shared;
        let subject = if is_keyed || self.is_observed() { subject(self) } else { Subject::None };
        let subject_key = match kind {
            _ if !is_keyed => "".into(),
            OpKind::SyncFile(call) => format!("{call} {}", subject.key()).into(),
            _ => subject.key(),
        };
        let (op, parent) = self.threads[thread.0].namer.next_child(kind.key(), &subject_key);
        self.note_began(op, parent, kind, |_| subject);
        op
    }

    pub(crate) fn note_began(
        &mut self,
        op: OpId,
        parent: OpId,
        kind: OpKind,
        subject: impl FnOnce(&mut Self) -> Subject,
    ) {
        self.note(|kernel| Note::Began {
            op,
            parent,
            label: Label { kind, subject: subject(kernel) },
            now: kernel.now(),
        });
    }

    /// Sets an operation on its way, and asks how late it is.
    pub(crate) fn launch(&mut self, thread: ThreadId, id: OpId, latency: Time) -> Operation {
        let has_latency = latency > Time::ZERO;
        let due = if has_latency { (self.now() + latency).floor() } else { self.now() };
        if has_latency {
            self.note(|_| Note::Deadline { at: due, queue: None });
        }
        let ready = self.ask_hold(thread, id, Question::Delay, due, self.asker.max_delay());
        Operation {
            due,
            ready,
            has_latency,
            sequence: self.asker.count_launch(),
            ..Operation::at(self.now(), id)
        }
    }

    pub(crate) fn launch_instantly(&mut self, id: OpId) -> Operation {
        Operation { is_instant: true, sequence: self.asker.count_launch(), ..Operation::at(self.now(), id) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn under_a_shared_parent_another_subject_moves_no_name() {
        let [mut alone, mut crowded] = [(); 2].map(|()| Namer::under(OpId(1)));
        crowded.next_child("open", "/other");
        assert_eq!(alone.next_child("open", "/a"), crowded.next_child("open", "/a"));
        assert_ne!(alone.next_child("open", "/a"), Namer::under(OpId(1)).next_child("open", "/a"));
    }

    #[test]
    fn a_name_is_made_of_the_keys_that_schedules_were_saved_with() {
        let cases = [
            (OpKind::Timer, Subject::Delay(Time::from_millis(5)), "timer", "5 ms"),
            (OpKind::Timer, Subject::Delay(Time::from_micros(1_500)), "timer", "1.5 ms"),
            (OpKind::File("read"), Subject::Descriptor(99), "read", "descriptor 99"),
            (OpKind::Lookup, Subject::Host("db".into()), "lookup", "db"),
            (OpKind::SignalListener, Subject::None, "port", ""),
        ];
        for (kind, subject, kind_key, subject_key) in cases {
            let mut machine = Machine::quiet();
            let (thread, expected) =
                (machine.main, OpId(0).child(0).named(kind_key).named(subject_key).child(1));
            assert_eq!(machine.name(thread, kind, |_| subject), expected);
        }
    }
}
