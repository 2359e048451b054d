//! The `wink` binary: the command line, with no agents of its own.

fn main() -> std::process::ExitCode {
    wink_cli::main([])
}
