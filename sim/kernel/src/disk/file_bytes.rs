//! A file's stored bytes, with a digest that an append does not have to work out from the start.

use std::ops::Deref;

use crate::digest;

const BLOCK: usize = 4096;

#[derive(Default)]
pub(super) struct FileBytes {
    bytes: Vec<u8>,
    /// For each of the first whole blocks, a digest of all up to its end.
    digests: Vec<u64>,
}

impl FileBytes {
    /// Any gap before `start` is filled with zeros.
    pub fn write(&mut self, start: usize, data: &[u8]) {
        let end = start + data.len();
        self.bytes.resize(self.bytes.len().max(end), 0);
        self.bytes[start..end].copy_from_slice(data);
        self.digests.truncate(start / BLOCK);
    }

    pub fn truncate(&mut self, size: usize) {
        self.bytes.truncate(size);
        self.digests.truncate(size / BLOCK);
    }

    pub fn fingerprint(&mut self) -> u64 {
        let (blocks, rest) = self.bytes.as_chunks::<BLOCK>();
        for block in &blocks[self.digests.len()..] {
            self.digests.push(digest(&(self.digests.last(), block)));
        }
        digest(&(self.digests.last(), rest))
    }
}

impl From<Vec<u8>> for FileBytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes, digests: Vec::new() }
    }
}

impl Deref for FileBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fingerprint_follows_the_bytes_through_every_edit() {
        let edits: [fn(&mut FileBytes); 5] = [
            |bytes| bytes.write(0, &[1; 3 * BLOCK]),
            |bytes| bytes.write(BLOCK - 1, &[2]),
            |bytes| bytes.write(5 * BLOCK, &[3]),
            |bytes| bytes.truncate(BLOCK + 1),
            |bytes| bytes.write(2 * BLOCK, &[4]),
        ];
        let mut bytes = FileBytes::default();
        for edit in edits {
            let before = bytes.fingerprint();
            edit(&mut bytes);
            assert_ne!(bytes.fingerprint(), before);
            assert_eq!(bytes.fingerprint(), FileBytes::from(bytes.to_vec()).fingerprint());
        }
    }
}
