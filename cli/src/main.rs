fn main() -> std::process::ExitCode {
    sinkward::main(&sinkward::Registry::default())
}
