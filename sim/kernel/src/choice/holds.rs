//! The operations that the chooser has made late, until they come or nothing is left to receive them.

use crate::{OpId, Time};

#[derive(Default)]
pub(crate) struct Holds {
    all: Vec<(OpId, Time)>,
    until: Time,
}

impl Holds {
    /// When the last of them comes.
    pub(crate) fn until(&self) -> Time {
        self.until
    }

    pub(crate) fn add(&mut self, op: OpId, until: Time) {
        self.all.push((op, until));
        self.until = self.until.max(until);
    }

    /// `op` will never come.
    pub(crate) fn cancel(&mut self, op: OpId, now: Time) {
        if now < self.until {
            self.all.retain(|&(other, until)| other != op && now < until);
            self.until = self.all.iter().map(|&(_, until)| until).max().unwrap_or_default();
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::Machine;
    use crate::{Source, Subject, Time};

    #[test]
    fn a_late_packet_is_awaited_until_its_receiver_closes() {
        let mut machine = Machine::answering(|_| 5_000);
        let thread = machine.main;
        let [near, far] = [0, 20].map(|latency| {
            let source = machine.add_source(thread, Source::Client, Subject::None);
            machine.post(thread, source, 0, Time::from_millis(latency));
            source
        });
        assert_eq!(machine.asker.holds.until(), Time::from_millis(25));
        machine.close(far);
        assert_eq!(machine.asker.holds.until(), Time::from_millis(5));
        machine.close(near);
        assert_eq!(machine.asker.holds.until(), Time::ZERO);
    }
}
