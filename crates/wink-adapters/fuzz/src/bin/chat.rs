//! Fuzzes the Chat Completions decoder.

#![no_main]

libfuzzer_sys::fuzz_target!(|body: &[u8]| wink_adapters_fuzz::check("chat:m", body));
