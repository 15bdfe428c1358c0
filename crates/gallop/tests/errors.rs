//! Go's own wrong programs are refused on the right lines, in gc's words.

#[test]
fn a_slice_of_gos_error_tests_agrees_with_the_records() {
    let (count, failures) = xtask::slice_of_error_tests(env!("CARGO_BIN_EXE_gallop").as_ref(), 3).unwrap();
    assert!(count > 300, "only {count} tests were found");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
