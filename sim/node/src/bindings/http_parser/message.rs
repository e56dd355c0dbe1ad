//! What has been read of one HTTP/1 message, and what its headers say about its body and its connection.

use super::syntax::{Error, Lenience, fail};

/// The methods in the order of the binding's `allMethods`.
pub const METHODS: [&str; 47] = [
    "DELETE",
    "GET",
    "HEAD",
    "POST",
    "PUT",
    "CONNECT",
    "OPTIONS",
    "TRACE",
    "COPY",
    "LOCK",
    "MKCOL",
    "MOVE",
    "PROPFIND",
    "PROPPATCH",
    "SEARCH",
    "UNLOCK",
    "BIND",
    "REBIND",
    "UNBIND",
    "ACL",
    "REPORT",
    "MKACTIVITY",
    "CHECKOUT",
    "MERGE",
    "M-SEARCH",
    "NOTIFY",
    "SUBSCRIBE",
    "UNSUBSCRIBE",
    "PATCH",
    "PURGE",
    "MKCALENDAR",
    "LINK",
    "UNLINK",
    "SOURCE",
    "PRI",
    "DESCRIBE",
    "ANNOUNCE",
    "SETUP",
    "PLAY",
    "PAUSE",
    "TEARDOWN",
    "GET_PARAMETER",
    "SET_PARAMETER",
    "REDIRECT",
    "RECORD",
    "FLUSH",
    "QUERY",
];

/// How the end of a body is found.
pub enum Framing {
    Length(u64),
    Chunked,
    UntilClose,
}

#[derive(Default)]
pub struct Message {
    /// An index into `METHODS`, for a request.
    pub method: Option<usize>,
    pub status: u16,
    pub version: (u8, u8),
    /// The URL or the status text, and then each header's name and value.
    pub text: Vec<u8>,
    /// Where each finished piece of `text` ends.
    pub ends: Vec<usize>,
    pub is_upgrade: bool,
    /// Set by the program, which knows that the request was `HEAD`.
    pub skips_body: bool,
    content_length: Option<u64>,
    has_transfer_encoding: bool,
    is_chunked: bool,
    has_upgrade_header: bool,
    wants_upgrade: bool,
    wants_close: bool,
    wants_keep_alive: bool,
}

impl Message {
    /// Starts the next message in the same memory.
    pub fn reset(&mut self) {
        let (mut text, mut ends) = (std::mem::take(&mut self.text), std::mem::take(&mut self.ends));
        text.clear();
        ends.clear();
        *self = Self { text, ends, ..Self::default() };
    }

    pub fn method_name(&self) -> &'static str {
        self.method.map_or("", |index| METHODS[index])
    }

    pub fn end_piece(&mut self) {
        self.ends.push(self.text.len());
    }

    /// The URL or the status text.
    pub fn first_piece(&self) -> &[u8] {
        &self.text[..self.ends.first().copied().unwrap_or(0)]
    }

    /// A header's name or value, counted from 1.
    pub fn piece(&self, index: usize) -> &[u8] {
        self.text[self.ends[index - 1]..self.ends[index]].trim_ascii_end()
    }

    /// The piece that is being read.
    pub fn partial(&self) -> &[u8] {
        &self.text[self.ends.last().copied().unwrap_or(0)..]
    }

    /// In a header's value: whether it is that of `Content-Length`.
    pub fn is_reading_length(&self) -> bool {
        self.piece(self.ends.len() - 1).eq_ignore_ascii_case(b"content-length")
    }

    pub fn header_count(&self) -> usize {
        self.ends.len().saturating_sub(1) / 2
    }

    /// Makes room for the trailers.
    pub fn forget_headers(&mut self) {
        self.ends.truncate(1);
        self.text.truncate(self.ends[0]);
    }

    /// Checks the name that has just ended.
    pub fn accept_name(&mut self, lenience: Lenience) -> Result<(), Error> {
        let name = self.partial();
        if !lenience.allows(Lenience::CHUNKED_LENGTH) {
            if self.has_transfer_encoding && name.eq_ignore_ascii_case(b"content-length") {
                return fail(
                    "INVALID_CONTENT_LENGTH",
                    "Content-Length can't be present with Transfer-Encoding",
                );
            }
            if self.content_length.is_some() && name.eq_ignore_ascii_case(b"transfer-encoding") {
                return fail(
                    "INVALID_TRANSFER_ENCODING",
                    "Transfer-Encoding can't be present with Content-Length",
                );
            }
        }
        self.end_piece();
        Ok(())
    }

    /// Takes note of the value that has just ended.
    pub fn accept_value(&mut self, lenience: Lenience) -> Result<(), Error> {
        self.end_piece();
        let last = self.ends.len() - 1;
        let (name, value) = (self.piece(last - 1), &self.text[self.ends[last - 1]..]);
        let is = |text: &[u8], word: &str| text.eq_ignore_ascii_case(word.as_bytes());
        let tokens = value.split(|&byte| byte == b',').map(<[u8]>::trim_ascii);
        if is(name, "content-length") {
            self.content_length = Some(self.parse_length(value)?);
        } else if value.is_empty() {
        } else if is(name, "upgrade") {
            self.has_upgrade_header = true;
        } else if is(name, "connection") || is(name, "proxy-connection") {
            for token in tokens {
                self.wants_upgrade |= is(token, "upgrade");
                self.wants_close |= is(token, "close");
                self.wants_keep_alive |= is(token, "keep-alive");
            }
        } else if is(name, "transfer-encoding") {
            self.has_transfer_encoding = true;
            for token in tokens {
                if self.is_chunked && self.method.is_some() && !lenience.allows(Lenience::TRANSFER_ENCODING) {
                    return fail("INVALID_TRANSFER_ENCODING", "Invalid `Transfer-Encoding` header value");
                }
                self.is_chunked = is(token, "chunked");
            }
        }
        Ok(())
    }

    fn parse_length(&self, value: &[u8]) -> Result<u64, Error> {
        if value.is_empty() {
            return fail("INVALID_CONTENT_LENGTH", "Empty Content-Length");
        }
        if self.content_length.is_some() {
            return fail("UNEXPECTED_CONTENT_LENGTH", "Duplicate Content-Length");
        }
        value.trim_ascii_end().iter().try_fold(0u64, |length, &byte| {
            let Some(digit) = char::from(byte).to_digit(10) else {
                return fail("INVALID_CONTENT_LENGTH", "Invalid character in Content-Length");
            };
            let length = length.checked_mul(10).and_then(|length| length.checked_add(digit.into()));
            length.map_or(fail("INVALID_CONTENT_LENGTH", "Content-Length overflow"), Ok)
        })
    }

    pub fn end_head(&mut self) {
        self.is_upgrade = if self.has_upgrade_header && self.wants_upgrade {
            self.method.is_some() || self.status == 101
        } else {
            self.method_name() == "CONNECT"
        };
    }

    pub fn framing(&self, lenience: Lenience) -> Result<Framing, Error> {
        if self.skips_body || self.method_name() == "CONNECT" || matches!(self.status, 100..=103 | 204 | 304)
        {
            return Ok(Framing::Length(0));
        }
        if self.is_chunked {
            return Ok(Framing::Chunked);
        }
        if self.has_transfer_encoding && !self.is_upgrade {
            if self.method.is_some()
                && !lenience.allows(Lenience::CHUNKED_LENGTH | Lenience::TRANSFER_ENCODING)
            {
                return fail("INVALID_TRANSFER_ENCODING", "Request has invalid `Transfer-Encoding`");
            }
            return Ok(Framing::UntilClose);
        }
        Ok(if self.needs_close() {
            Framing::UntilClose
        } else {
            Framing::Length(self.content_length.unwrap_or(0))
        })
    }

    fn needs_close(&self) -> bool {
        let has_body =
            self.method.is_none() && !self.skips_body && !matches!(self.status, 100..200 | 204 | 304);
        has_body && !self.is_chunked && (self.has_transfer_encoding || self.content_length.is_none())
    }

    pub fn keeps_alive(&self) -> bool {
        let is_wanted =
            if matches!(self.version, (1.., 1..)) { !self.wants_close } else { self.wants_keep_alive };
        is_wanted && !self.needs_close()
    }
}
