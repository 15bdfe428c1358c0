//! The one piece of JSON that must match Go's byte for byte.

use std::fmt::Write;

/// A JSON string, escaped as Go's `encoding/json` does it.
pub fn json_string(bytes: &[u8]) -> String {
    let mut json = String::from('"');
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '"' | '\\' => json.extend(['\\', c]),
                '\n' => json += "\\n",
                '\r' => json += "\\r",
                '\t' => json += "\\t",
                '\x08' => json += "\\b",
                '\x0c' => json += "\\f",
                '\0'..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => _ = write!(json, "\\u{:04x}", u32::from(c)),
                _ => json.push(c),
            }
        }
        json += &"\\ufffd".repeat(chunk.invalid().len());
    }
    json + "\""
}
