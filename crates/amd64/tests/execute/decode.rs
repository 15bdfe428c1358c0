//! Reads a function's tables as the runtime does.

/// What a table says of the instruction at this offset.
pub fn look_up(table: &[u8], offset: usize) -> i32 {
    let mut bytes = table.iter();
    let mut varint = || {
        let length = bytes.clone().position(|&byte| byte < 0x80)? + 1;
        Some(bytes.by_ref().take(length).enumerate().fold(0, |sum, (i, &byte)| sum | i32::from(byte & 0x7f) << (7 * i)))
    };
    let (mut value, mut end) = (-1, 0);
    while let (Some(delta), Some(length)) = (varint(), varint()) {
        (value, end) = (value + (delta >> 1 ^ -(delta & 1)), end + length as usize);
        if offset < end {
            return value;
        }
    }
    assert!(table.is_empty(), "a table ends too soon");
    -1
}

/// The number of words in a stack map, and those that it marks.
pub fn marked_words(maps: &[u8], index: i32) -> (usize, Vec<usize>) {
    let [count, words] = [0, 4].map(|at| u32::from_le_bytes(maps[at..at + 4].try_into().unwrap()) as usize);
    assert!((index as usize) < count);
    let bits = &maps[8 + index as usize * words.div_ceil(8)..];
    (words, (0..words).filter(|word| bits[word / 8] >> (word % 8) & 1 != 0).collect())
}
