//! Fuzzes the Messages decoder.

#![no_main]

libfuzzer_sys::fuzz_target!(|body: &[u8]| wink_adapters_fuzz::check("anthropic:m", body));
