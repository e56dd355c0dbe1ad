//! The changes that the end of a record did not wait for. A longer record may show a rival for them.

use super::{Location, LocationKind, Record, Site};

#[derive(Clone, Copy, Debug)]
pub struct LooseChange {
    pub turn: usize,
    pub site: Site,
    /// Whether what it changed was there before the record began, as a module's state or the disk is.
    pub is_lasting: bool,
}

impl Record {
    /// `ends` are the stretches in which the threads stand.
    pub(super) fn find_loose_changes(
        &self,
        ends: impl Iterator<Item = usize>,
        is_lasting: impl Fn(Location) -> bool,
    ) -> Vec<LooseChange> {
        let mut is_awaited = vec![false; self.turns.len()];
        ends.for_each(|end| is_awaited[self.stretches[end].turn] = true);
        for stretch in self.stretches.iter().rev() {
            if is_awaited[stretch.turn] {
                let causes = stretch.after.iter().chain(&stretch.behind);
                causes.for_each(|&cause| is_awaited[self.stretches[cause].turn] = true);
            }
        }
        use LocationKind::{Contents, Data, Entry, File, Property, Variable};
        (self.accesses.iter())
            .filter(|access| access.changes && !access.is_nodes && !is_awaited[access.turn])
            .filter(|access| {
                matches!(access.location.kind, Variable | Property | Entry | Contents | File | Data)
            })
            .map(|access| LooseChange {
                turn: access.turn,
                site: access.site,
                is_lasting: is_lasting(access.location),
            })
            .collect()
    }
}
