use super::reader::{Event, Reader};
use super::syntax::Lenience;

/// The heads and bodies in `input`, and its error, when it arrives `size` bytes at a time.
fn transcript(input: &str, size: usize) -> String {
    let (mut reader, mut text) = (Reader::default(), String::new());
    reader.restart(!input.starts_with("HTTP"), 100, Lenience::default());
    for piece in input.as_bytes().chunks(size) {
        let mut position = 0;
        loop {
            match reader.next(piece, &mut position) {
                Ok(Some(event @ (Event::Head | Event::Complete))) => {
                    let start = if event == Event::Head { 0 } else { reader.message.first_piece().len() };
                    text += &format!("[{}]", String::from_utf8_lossy(&reader.message.text[start..]));
                }
                Ok(Some(Event::Body(range))) => text += &String::from_utf8_lossy(&piece[range]),
                Ok(Some(Event::Begin)) => {}
                Ok(Some(Event::Upgrade)) => return text + "upgrade",
                Ok(None) => break,
                Err(error) => return text + error.code,
            }
        }
    }
    text
}

#[test]
fn messages_read_the_same_however_they_are_cut() {
    let long = format!("GET /{}", "a".repeat(100));
    for (input, expected) in [
        ("GET /a HTTP/1.1\r\nA: b\r\n\r\nGET /b HTTP/1.1\r\n\r\n", "[/aAb][][/b][]"),
        ("PUT / HTTP/1.0\r\nContent-Length: 2\r\n\r\nhiG", "[/Content-Length2]hi[]CLOSED_CONNECTION"),
        (
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2;a=\"b\"\r\nhi\r\n0\r\nT: v\r\n\r\n",
            "[OKTransfer-Encodingchunked]hi[Tv]",
        ),
        ("HTTP/1.1 200 OK\r\n\r\nrest", "[OK]rest"),
        ("CONNECT a:1 HTTP/1.1\r\n\r\ntunnel", "[a:1][]upgrade"),
        ("hello", "INVALID_METHOD"),
        ("GET / HTTP/1.1\r\nA: b\nC", "CR_EXPECTED"),
        ("PUT / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding:", "INVALID_TRANSFER_ENCODING"),
        ("PUT / HTTP/1.1\r\nContent-Length: 2,", "INVALID_CONTENT_LENGTH"),
        ("GET / \t", "INVALID_URL"),
        (&long, "HEADER_OVERFLOW"),
    ] {
        for size in 1..=input.len() {
            assert_eq!(transcript(input, size), expected, "{input:?} in pieces of {size}");
        }
    }
}
