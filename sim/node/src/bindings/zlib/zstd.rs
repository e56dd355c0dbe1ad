//! Zstandard. The encoder has one level, and writes its frame when the input ends.

use std::collections::VecDeque;
use std::io::Read;

use ruzstd::decoding::FrameDecoder;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use super::{Buffers, Codec, Failure};

const FLUSH: u32 = 1;
const END: u32 = 2;
const MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
const HEADER_MAX: usize = 18;

fn failure(message: &'static str, errno: i32, name: &str) -> Failure {
    Failure { message, errno, code: format!("ZSTD_error_{name}") }
}

#[derive(Default)]
pub(super) struct Encoder {
    pledged_size: Option<usize>,
    input: Vec<u8>,
    frame: Option<VecDeque<u8>>,
}

impl Encoder {
    pub fn new(pledged_size: Option<usize>) -> Self {
        Self { pledged_size, ..Self::default() }
    }
}

impl Codec for Encoder {
    fn step(&mut self, flush: u32, buffers: &mut Buffers) -> Result<(), Failure> {
        self.input.extend(std::mem::take(&mut buffers.input));
        if flush == END && self.frame.is_none() {
            if self.pledged_size.is_some_and(|size| size != self.input.len()) {
                return Err(failure("Src size is incorrect", 72, "srcSize_wrong"));
            }
            self.frame = Some(compress_to_vec(&self.input[..], CompressionLevel::Fastest).into());
        }
        let written = self.frame.as_mut().map_or(0, |frame| frame.read(buffers.output).unwrap_or(0));
        buffers.advance(0, written);
        Ok(())
    }

    fn reset(&mut self) {
        *self = Self::new(self.pledged_size);
    }

    fn can_flush(&self, flush: u32) -> bool {
        flush != FLUSH
    }
}

#[derive(Default)]
pub(super) struct Decoder {
    frame: Option<FrameDecoder>,
    /// The frame's decoder takes only whole blocks.
    input: Vec<u8>,
}

impl Codec for Decoder {
    fn step(&mut self, _flush: u32, buffers: &mut Buffers) -> Result<(), Failure> {
        let corruption = || failure("Data corruption detected", 20, "corruption_detected");
        let given = std::mem::take(&mut buffers.input);
        self.input.extend(given);
        if self.frame.is_none() {
            if self.input.iter().zip(MAGIC).any(|(&byte, expected)| byte != expected) {
                return Err(failure("Unknown frame descriptor", 10, "prefix_unknown"));
            }
            let (mut frame, mut rest) = (FrameDecoder::new(), &self.input[..]);
            if frame.init(&mut rest).is_err() {
                return if self.input.len() < HEADER_MAX { Ok(()) } else { Err(corruption()) };
            }
            (self.frame, self.input) = (Some(frame), rest.to_vec());
        }
        let Some(frame) = &mut self.frame else { return Ok(()) };
        let (read, written) = frame.decode_from_to(&self.input, buffers.output).map_err(|_| corruption())?;
        // It claims a checksum that has not arrived in full.
        if read <= self.input.len() {
            self.input.drain(..read);
        }
        buffers.advance(0, written);
        if frame.is_finished() {
            // What follows the frame is not consumed. The next step takes it for the start of another.
            buffers.input = &given[given.len().saturating_sub(self.input.len())..];
            self.input.clear();
            self.frame.take_if(|frame| frame.can_collect() == 0);
        }
        Ok(())
    }

    fn reset(&mut self) {
        *self = Self::default();
    }
}
